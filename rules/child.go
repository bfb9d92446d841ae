package rules

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// childOptions holds the options that apply and create share.
type childOptions struct {
	Adopt        *yamlnode.Node `json:"adopt" is:"boolean,object"`
	Reclaim      *yamlnode.Node `json:"reclaim" is:"string"`
	Key          *yamlnode.Node `json:"key" is:"any"`
	Kinds        *yamlnode.Node `json:"kinds" is:"string,array" items:"object"`
	AnyNamespace *yamlnode.Node `json:"anyNamespace" is:"boolean"`
	Shared       *yamlnode.Node `json:"shared" is:"boolean"`
}

// Docs implements yamlnode.Documented.
func (*childOptions) Docs() map[string]string {
	return map[string]string{
		"adopt": "Take over an existing object that has no controller owner and is no rule's child. With " +
			"{managers: [NAME], owner: {apiVersion, kind}}, also take those field managers' fields, " +
			"and take the object from a controller owner of that kind.",
		"reclaim":      "Template of what becomes of a child that is no longer rendered: delete, withParent or keep.",
		"key":          "Template. The child is deleted and made again when it changes.",
		"kinds":        "The kinds that a computed manifest may have: a list of {apiVersion, kind}, or any.",
		"anyNamespace": "Let a computed manifest choose its namespace, or be cluster-scoped.",
		"shared":       "Let several parents of the rule render the same child. It goes when none does.",
	}
}

// kindSpec names a kind, as an item of the kinds option or as the owner of adopt.
type kindSpec struct {
	yamlnode.Origin
	APIVersion *yamlnode.Node `json:"apiVersion" is:"string" required:"true"`
	Kind       *yamlnode.Node `json:"kind" is:"string" required:"true"`
}

// compileChild compiles an action that manages a child. The verb passes in a Child that has the verb's own settings,
// and the manifest and the shared options are added to it.
func (a *actionCompiler) compileChild(manifest *yamlnode.Node, options childOptions, child *Child) {
	a.action.Child = child
	a.refuseInShape(sustainedForChild, conditionalGetDecides)
	in := a.underVerb()
	if child.IsCreate {
		in.restrictions = nil
	}
	a.manifest = a.formulas.structure(manifest, in, template.Options{Manifest: true})
	for _, site := range a.manifest.sites {
		path := site.Path[len(in.path):]
		if !slices.ContainsFunc(identityPaths(), func(p fields.Path) bool { return isPrefix(path, p) }) {
			continue
		}
		a.shaping = append(a.shaping, site)
		if slices.ContainsFunc(identityPaths(), func(p fields.Path) bool { return slices.Equal(path, p) }) {
			restrictions := []restriction{randomInIdentity, sustainedForChild, conditionalGetDecides}
			site.restrictions = slices.Concat(site.restrictions, restrictions)
		}
	}
	a.shape = append(a.shape, manifestIdentity(manifest))
	if options.Reclaim.IsLiteral() {
		a.OneOf(options.Reclaim, "reclaim", []string{"delete", "withParent", "keep"})
	}
	child.Manifest = a.manifest.template
	if !child.IsCreate {
		child.orderedLists = orderedLists(manifest, nil)
	}
	a.compileAdopt(options.Adopt)
	child.Shared = options.Shared.IsTrue()
	a.compileLifetime(options.Reclaim)
	child.AnyNamespace = options.AnyNamespace.IsTrue() || manifest.Get("metadata", "namespace").Plain() != nil
	child.Reclaim = a.formulas.text(options.Reclaim, a.in.at("reclaim"))
	child.Key = a.formulas.text(options.Key, a.in.at("key").refusing(sustainedForChild, conditionalGetDecides))
	if manifest.JSONType() == "object" || a.manifest.template != nil {
		a.childKinds(manifest, options.Kinds)
		a.checkManifest(manifest)
		a.checkMarks(a.manifest)
	}
}

// identityPaths returns the fields of a manifest that identify the object.
func identityPaths() []fields.Path {
	return []fields.Path{{"apiVersion"}, {"kind"}, {"metadata", "namespace"}, {"metadata", "name"}}
}

func isPrefix(prefix, path []string) bool {
	return len(prefix) <= len(path) && slices.Equal(prefix, path[:len(prefix)])
}

// childKinds sets the kinds that the child may have. They must be known at load time, to set up watches and derive
// RBAC permissions.
func (a *actionCompiler) childKinds(manifest, kinds *yamlnode.Node) {
	child := a.action.Child
	verbAt := a.YAML.KeyAt(string(a.action.Verb))
	if metadata := manifest.Entry("metadata"); metadata.Key != nil && manifest.Lacks("metadata") {
		a.RefuseEmpty(metadata, true, "name")
		return
	}
	missing := slices.DeleteFunc(
		[]string{"apiVersion", "kind", "metadata"},
		func(key string) bool { return !manifest.Lacks(key) },
	)
	if len(missing) > 0 {
		a.Errorf(verbAt, "the manifest needs %s", validate.Enumerate(missing, "and"))
		return
	}
	apiVersion, kind := manifest.Get("apiVersion"), manifest.Get("kind")
	child.ComputedKind = !apiVersion.IsLiteral() || !kind.IsLiteral()
	switch {
	case !child.ComputedKind:
		child.Kinds = []schema.GroupVersionKind{a.ParseKind(apiVersion, kind)}
		if kinds != nil {
			a.Errorf(a.YAML.KeyAt("kinds"), "kinds is for a computed kind, and this one is always %s", kind.Raw).
				Suggest("remove it")
		}
	case !a.YAML.Has("kinds"):
		a.Errorf(verbAt, "the kind of this manifest is computed, so the action needs kinds").
			Suggest("list what it may make, as in kinds: [{apiVersion: v1, kind: ConfigMap}], or write kinds: any")
	case kinds == nil:
	case kinds.Str() == "any":
		child.AnyKind = true
	case len(kinds.Items) == 0:
		a.Errorf(kinds.At, "kinds must be any, or a list of at least one {apiVersion, kind}")
	default:
		for _, item := range kinds.Items {
			spec := validate.Decode[kindSpec](a.Validator, item, "an item of kinds")
			child.Kinds = append(child.Kinds, a.ParseKind(spec.APIVersion, spec.Kind))
		}
	}
}

// meantAsExpression matches a Helm template or a field path that was written without ${ }.
var meantAsExpression = regexp.MustCompile(`\{\{ *\.(metadata|spec|Values|Release)\b|^\$?(object)?\.(metadata|spec)\.`)

// checkManifest reports errors in the literal parts of a manifest.
func (a *actionCompiler) checkManifest(manifest *yamlnode.Node) {
	child := a.action.Child
	metadata := manifest.Get("metadata")
	if metadata.Lacks("name") {
		a.Errorf(manifest.KeyAt("metadata", "generateName"),
			"a child needs metadata.name, so that the next pass finds it again").
			Suggest(`build one with ${dnsName(object.metadata.name, "suffix")}`)
	} else if metadata.IsLiteral() || metadata.JSONType() == "array" {
		a.CheckType(metadata, "metadata", []string{"object"}, false)
	}
	for _, key := range []string{"name", "namespace"} {
		if n := metadata.Get(key); n.IsLiteral() && meantAsExpression.MatchString(n.Str()) {
			a.Errorf(n.At, "this %s would stay as it is written, because an expression goes in ${ }", key).
				Suggest("write it as in ${object.metadata." + key + "}")
		}
	}
	for _, key := range []string{"uid", "resourceVersion", "managedFields"} {
		if metadata.Get(key).Plain() != nil {
			a.Errorf(metadata.KeyAt(key), "the server sets metadata.%s", key).Suggest("remove it")
		}
	}
	if len(child.Kinds) != 1 {
		return
	}
	kind := child.Kinds[0]
	if metadata.Lacks("namespace") && a.rule.needsNamespace(kind) {
		a.Errorf(manifest.KeyAt("metadata"), "this %s needs metadata.namespace, because the watched object is in none",
			kind.Kind)
	}
	ttl := []string{"spec", "ttlSecondsAfterFinished"}
	if kind.Group == "batch" && kind.Kind == "Job" && !child.Once && a.rule.written(child.Manifest, ttl...) != nil {
		a.Errorf(manifest.KeyAt(ttl...),
			"a Job child may not set ttlSecondsAfterFinished: once removed it would be made again, and run for ever").
			Suggest("remove it, or write create with once: true")
	}
}
