package rules

import (
	"cmp"
	"slices"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// targetOption and subresourceOption are the options that patch and jsonPatch share.
type targetOption struct {
	Target *yamlnode.Node `json:"target" is:"string"`
}

// Docs implements yamlnode.Documented.
func (*targetOption) Docs() map[string]string {
	return map[string]string{
		"target": "Expression. The object or list to patch. Default: object.",
	}
}

type subresourceOption struct {
	Subresource *yamlnode.Node `json:"subresource" is:"string" enum:"status,scale"`
}

// Docs implements yamlnode.Documented.
func (*subresourceOption) Docs() map[string]string {
	return map[string]string{
		"subresource": "Patch this subresource of target.",
	}
}

// compilePatch compiles an action that patches with a partial object. A nil target means the watched object.
func (a *actionCompiler) compilePatch(partial, target *yamlnode.Node, patch *Patch) {
	a.action.Patch = patch
	body := a.patchBody(partial, template.Options{Manifest: true})
	a.checkMarks(body)
	var compared []write
	a.writes, compared = a.rule.writesOf(body)
	a.patchTarget(target, compared)
	if patch.Revert {
		a.refuseInShape(sustainedForRevert, conditionalGetDecides)
	}
}

// patchBody compiles the body of the action's patch.
func (a *actionCompiler) patchBody(n *yamlnode.Node, options template.Options) *formula {
	in := a.underVerb()
	if a.action.Patch.Subresource == "status" {
		in = in.shownIn("status")
	}
	body := a.formulas.structure(n, in, options)
	a.action.Patch.Body = body.template
	return body
}

// patchTarget compiles target. The engine must cache every field of the target that the patch writes or compares, to
// tell whether a write is needed.
func (a *actionCompiler) patchTarget(target *yamlnode.Node, compared []write) {
	subresource := a.action.Patch.Subresource
	only := map[string]fields.Path{"status": {"status"}, "scale": {"spec", "replicas"}}[subresource]
	if only != nil {
		for i, w := range a.writes {
			if isPrefix(w.path, only) {
				a.writes[i].path = only
			} else if !isPrefix(only, w.path) {
				a.Errorf(w.at, "the %s subresource takes only %s, not %s", subresource, only, w.path)
			}
		}
	}
	// The API server stores a Secret's stringData in data.
	for _, w := range a.writes {
		if isPrefix([]string{"stringData"}, w.path) {
			a.writes = append(a.writes, write{path: slices.Concat([]string{"data"}, w.path[1:]), at: w.at})
		}
	}
	// The default target is not written in the rule, so it must not appear in Rule.Sites.
	sites := a.rule.Sites
	a.compileTarget(
		cmp.Or(target, yamlnode.ImpliedText(varObject, a.YAML.At)),
		a.in.at("target"),
		pathsOf(slices.Concat(a.writes, compared)),
	)
	if target == nil {
		a.rule.Sites = sites
	}
}
