package rules

import (
	"cmp"
	"slices"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// targetOption and subresourceOption are keys beside a verb that patches.
type targetOption struct {
	Target *node `json:"target" is:"string" doc:"Expression. The object or list to patch. Default: object."`
}

type subresourceOption struct {
	Subresource *node `json:"subresource" is:"string" enum:"status,scale" doc:"Patch this subresource of target."`
}

// setFields gives an action the effect Patch, with a partial object as its body. A nil target is object.
func (c *compiler) setFields(s *step, partial, target *node, patch *Patch) {
	s.action.Patch = patch
	body := c.patchBody(s, partial, template.Options{Manifest: true})
	c.checkMarks(body)
	var compared []write
	s.writes, compared = c.writesOf(body)
	c.patchTarget(s, target, compared)
	if patch.Revert {
		s.refuseInShape(sustainedForRevert, conditionalGetDecides)
	}
}

// patchBody compiles the body of the action's patch.
func (c *compiler) patchBody(s *step, n *node, options template.Options) *formula {
	in := s.underVerb()
	if s.action.Patch.Subresource == "status" {
		in = in.shownIn("status")
	}
	body := c.structure(n, in, options)
	s.action.Patch.Body = body.template
	return body
}

// patchTarget compiles target, of which the engine needs the fields that the patch writes and compares.
func (c *compiler) patchTarget(s *step, target *node, compared []write) {
	subresource := s.action.Patch.Subresource
	if only := map[string]fields.Path{"status": {"status"}, "scale": {"spec", "replicas"}}[subresource]; only != nil {
		for i, w := range s.writes {
			if isPrefix(w.path, only) {
				s.writes[i].path = only
			} else if !isPrefix(only, w.path) {
				c.errorf(w.at, "the %s subresource takes only %s, not %s", subresource, only, w.path)
			}
		}
	}
	// The stringData of a Secret is stored as its data.
	for _, w := range s.writes {
		if isPrefix([]string{"stringData"}, w.path) {
			s.writes = append(s.writes, write{slices.Concat([]string{"data"}, w.path[1:]), w.at})
		}
	}
	sites := c.rule.Sites
	c.target(s, cmp.Or(target, impliedText(varObject, s.yaml.at)), s.in.at("target"), pathsOf(slices.Concat(s.writes, compared)))
	if target == nil {
		c.rule.Sites = sites
	}
}
