package rules

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// childOptions are the keys beside a verb that keeps a child.
type childOptions struct {
	Adopt        *node `json:"adopt" is:"boolean" doc:"Take over an existing object that has no controller owner and is no rule's child."`
	Reclaim      *node `json:"reclaim" is:"string" doc:"Template of what becomes of a child that is no longer rendered: delete, withParent or keep."`
	Key          *node `json:"key" is:"any" doc:"Template. The child is deleted and made again when it changes."`
	Kinds        *node `json:"kinds" is:"string,array" items:"object" doc:"The kinds that a computed manifest may have: a list of {apiVersion, kind}, or any."`
	AnyNamespace *node `json:"anyNamespace" is:"boolean" doc:"Let a computed manifest choose its namespace, or be cluster-scoped."`
}

type kindSpec struct {
	origin
	APIVersion *node `json:"apiVersion" is:"string" required:"true"`
	Kind       *node `json:"kind" is:"string" required:"true"`
}

// keepChild gives an action the effect Child, of which the verb has set what its options do not say.
func (c *compiler) keepChild(s *step, manifest *node, options childOptions, child *Child) {
	s.action.Child = child
	s.refuseInShape(sustainedForChild, conditionalGetDecides)
	in := s.underVerb()
	if child.Once {
		in.restrictions = nil
	}
	s.manifest = c.structure(manifest, in, template.Options{Manifest: true})
	for _, site := range s.manifest.sites {
		path := site.Path[len(in.path):]
		if !slices.ContainsFunc(namingPaths(), func(p fields.Path) bool { return isPrefix(path, p) }) {
			continue
		}
		s.shaping = append(s.shaping, site)
		if slices.ContainsFunc(namingPaths(), func(p fields.Path) bool { return slices.Equal(path, p) }) {
			site.restrictions = slices.Concat(site.restrictions, []restriction{randomInIdentity, sustainedForChild, conditionalGetDecides})
		}
	}
	s.shape = append(s.shape, manifest.naming())
	if options.Reclaim.isLiteral() {
		c.oneOf(options.Reclaim, "reclaim", []string{"delete", "withParent", "keep"})
	}
	child.Manifest, child.Adopt = s.manifest.template, options.Adopt.isTrue()
	child.AnyNamespace = options.AnyNamespace.isTrue() || manifest.get("metadata", "namespace").plain() != nil
	child.Reclaim = c.text(options.Reclaim, s.in.at("reclaim"))
	child.Key = c.text(options.Key, s.in.at("key").refusing(sustainedForChild, conditionalGetDecides))
	if manifest.jsonType() == "object" || s.manifest.template != nil {
		c.childKinds(s, manifest, options.Kinds)
		c.checkManifest(s, manifest)
		c.checkMarks(s.manifest)
	}
}

// namingPaths lists the fields of a manifest that say which object it is.
func namingPaths() []fields.Path {
	return []fields.Path{{"apiVersion"}, {"kind"}, {"metadata", "namespace"}, {"metadata", "name"}}
}

func isPrefix(prefix, path []string) bool {
	return len(prefix) <= len(path) && slices.Equal(prefix, path[:len(prefix)])
}

func (c *compiler) childKinds(s *step, manifest, kinds *node) {
	child, verbAt := s.action.Child, s.yaml.keyAt(string(s.action.Verb))
	if metadata := manifest.entry("metadata"); metadata.key != nil && manifest.lacks("metadata") {
		c.refuseEmpty(metadata, true, "name")
		return
	}
	missing := slices.DeleteFunc([]string{"apiVersion", "kind", "metadata"}, func(key string) bool { return !manifest.lacks(key) })
	if len(missing) > 0 {
		c.errorf(verbAt, "the manifest needs %s", enumerate(missing, "and"))
		return
	}
	apiVersion, kind := manifest.get("apiVersion"), manifest.get("kind")
	child.ComputedKind = !apiVersion.isLiteral() || !kind.isLiteral()
	switch {
	case !child.ComputedKind:
		child.Kinds = []schema.GroupVersionKind{c.kind(apiVersion, kind)}
		if kinds != nil {
			c.errorf(s.yaml.keyAt("kinds"), "kinds is for a computed kind, and this one is always %s", kind.raw).suggest("remove it")
		}
	case !s.yaml.has("kinds"):
		c.errorf(verbAt, "the kind of this manifest is computed, so the action needs kinds").
			suggest("list what it may make, as in kinds: [{apiVersion: v1, kind: ConfigMap}], or write kinds: any")
	case kinds == nil:
	case kinds.str() == "any":
		child.AnyKind = true
	case len(kinds.items) == 0:
		c.errorf(kinds.at, "kinds must be any, or a list of at least one {apiVersion, kind}")
	default:
		for _, item := range kinds.items {
			spec := decodeAs[kindSpec](&c.decoder, item, "an item of kinds")
			child.Kinds = append(child.Kinds, c.kind(spec.APIVersion, spec.Kind))
		}
	}
}

var meantAsExpression = regexp.MustCompile(`\{\{ *\.(metadata|spec|Values|Release)\b|^\$?(object)?\.(metadata|spec)\.`)

// checkManifest refuses what is wrong in the literal parts of a manifest.
func (c *compiler) checkManifest(s *step, manifest *node) {
	child, metadata := s.action.Child, manifest.get("metadata")
	if metadata.lacks("name") {
		c.errorf(manifest.keyAt("metadata", "generateName"), "a child needs metadata.name, so that the next pass finds it again").
			suggest(`build one with ${dnsName(object.metadata.name, "suffix")}`)
	} else if metadata.isLiteral() || metadata.jsonType() == "array" {
		c.fits(metadata, "metadata", []string{"object"}, false)
	}
	for _, key := range []string{"name", "namespace"} {
		if n := metadata.get(key); n.isLiteral() && meantAsExpression.MatchString(n.str()) {
			c.errorf(n.at, "this %s would stay as it is written, because an expression goes in ${ }", key).
				suggest("write it as in ${object.metadata." + key + "}")
		}
	}
	for _, key := range []string{"uid", "resourceVersion", "managedFields"} {
		if metadata.get(key).plain() != nil {
			c.errorf(metadata.keyAt(key), "the server sets metadata.%s", key).suggest("remove it")
		}
	}
	if len(child.Kinds) != 1 {
		return
	}
	kind := child.Kinds[0]
	if metadata.lacks("namespace") && c.needsNamespace(kind) {
		c.errorf(manifest.keyAt("metadata"), "this %s needs metadata.namespace, because the watched object is in none", kind.Kind)
	}
	ttl := []string{"spec", "ttlSecondsAfterFinished"}
	if kind.Group == "batch" && kind.Kind == "Job" && c.rule.written(child.Manifest, ttl...) != nil {
		c.errorf(manifest.keyAt(ttl...), "a Job child may not set ttlSecondsAfterFinished: once removed it would be made again, and run for ever").
			suggest("remove it; the Job is deleted with its parent, or when its when is false")
	}
}
