package rules

import (
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// write is a field that a rule may set, with all that lies below it.
type write struct {
	path fields.Path
	at   place
}

// writesOf lists what a template may set, when its value goes under a path.
func (c *compiler) writesOf(f *formula, under ...string) []write {
	if f.template == nil {
		return nil
	}
	var writes []write
	for _, path := range f.template.Writes().Paths() {
		for _, below := range c.rule.written(f.template, path...).Writes().Paths() {
			writes = append(writes, write{slices.Concat(under, path, below), f.yaml.keyAt(path...)})
		}
	}
	return writes
}

func pathsOf(writes []write) *fields.Set {
	paths := make([]fields.Path, len(writes))
	for i, w := range writes {
		paths[i] = w.path
	}
	return fields.Of(paths...)
}

func (c *compiler) patch(s *step) {
	body := c.structure(s.Patch, s.patchSetting(), template.Options{Manifest: true})
	s.action.Patch = &Patch{Body: body.template, Subresource: s.Subresource.str(), Revert: s.Revert.isTrue()}
	if s.Revert.isTrue() && s.in.path[0] != varActions {
		c.errorf(s.yaml.keyAt("revert"), "revert works only under actions, where each pass says whether the patch still applies").suggest("remove it")
	}
	c.checkMarks(body)
	s.writes = c.writesOf(body)
	c.patchTarget(s, nil)
}

func (s *step) patchSetting() setting {
	in := s.in.at(string(s.action.Verb))
	if s.Subresource.str() == "status" {
		return in.shownIn("status")
	}
	return in
}

// patchTarget compiles target, of which the engine needs the fields that the patch writes and compares.
func (c *compiler) patchTarget(s *step, compared []write) {
	if only := map[string]fields.Path{"status": {"status"}, "scale": {"spec", "replicas"}}[s.Subresource.str()]; only != nil {
		for i, w := range s.writes {
			if isPrefix(w.path, only) {
				s.writes[i].path = only
			} else if !isPrefix(only, w.path) {
				c.errorf(w.at, "the %s subresource takes only %s, not %s", s.Subresource.str(), only, w.path)
			}
		}
	}
	target := s.Target
	if target == nil {
		target = &node{value: varObject, raw: varObject, at: s.yaml.at}
	}
	sites := c.rule.Sites
	c.target(s, target, "target", pathsOf(slices.Concat(s.writes, compared)))
	if s.Target == nil {
		c.rule.Sites = sites
	}
}

func (c *compiler) jsonPatch(s *step) {
	body := c.structure(s.JSONPatch, s.patchSetting(), template.Options{})
	s.action.Patch = &Patch{Body: body.template, Subresource: s.Subresource.str()}
	var compared []write
	for i, item := range s.JSONPatch.list() {
		if item.jsonType() == "object" {
			compared = append(compared, c.operation(s, decodeAs[operationSpec](&c.decoder, item, "an operation"))...)
			continue
		}
		if body.template != nil && item != s.JSONPatch && body.template.Field(strconv.Itoa(i)).Unwrap() == nil {
			c.errorf(item.at, "an operation is a map with op and path, or exactly one ${…}")
		}
		s.writes = append(s.writes, write{at: item.at})
	}
	c.patchTarget(s, compared)
}

// operation checks one operation and notes what it writes. It gives what it only reads.
func (c *compiler) operation(s *step, spec *operationSpec) (compared []write) {
	op := spec.Op.str()
	if spec.Op.isLiteral() && c.oneOf(spec.Op, "op", []string{"add", "remove", "replace", "move", "copy", "test"}) {
		c.checkOperand(spec, "value", op == "add" || op == "replace" || op == "test")
		c.checkOperand(spec, "from", op == "move" || op == "copy")
	}
	for _, pointer := range []*node{spec.Path, spec.From} {
		if pointer == nil {
			continue
		}
		keys := c.pointer(pointer)
		w := write{fieldOf(keys), pointer.at}
		if op == "test" || op == "copy" && pointer == spec.From {
			compared = append(compared, w)
			continue
		}
		s.writes = append(s.writes, w)
		c.checkPointerMarks(keys, pointer.at, spec.Value)
	}
	return compared
}

func (c *compiler) checkOperand(spec *operationSpec, key string, needed bool) {
	if needed && !spec.yaml.has(key) {
		c.errorf(spec.yaml.at, "op %s needs %s", spec.Op.str(), key)
	} else if !needed && spec.yaml.has(key) {
		c.errorf(spec.yaml.keyAt(key), "op %s takes no %s", spec.Op.str(), key).suggest("remove it")
	}
}

// pointer gives the keys of a JSON pointer, up to the first that is computed.
func (c *compiler) pointer(n *node) []string {
	literal, _, computed := strings.Cut(n.raw, "${")
	if literal != "" && literal[0] != '/' {
		c.errorf(n.at, "a JSON pointer begins with /").suggest("write it as in /spec/replicas, with ~1 for a / inside a key")
		return nil
	}
	keys := strings.Split(literal, "/")[1:]
	if computed && len(keys) > 0 {
		keys = keys[:len(keys)-1]
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for i, key := range keys {
		if strings.Count(key, "~") != strings.Count(key, "~0")+strings.Count(key, "~1") {
			c.errorf(n.at, "in a JSON pointer, ~ is followed by 0 (for ~) or 1 (for /)")
		}
		keys[i] = unescape.Replace(key)
	}
	return keys
}

// fieldOf cuts a pointer's keys at the first that may be a list index.
func fieldOf(keys []string) fields.Path {
	for i, key := range keys {
		if _, err := strconv.Atoi(key); err == nil || key == "-" {
			return keys[:i]
		}
	}
	return keys
}

// checkPointerMarks refuses an operation that writes one of the engine's labels or annotations.
func (c *compiler) checkPointerMarks(keys []string, at place, value *node) {
	for _, section := range [][]string{{"metadata", "labels"}, {"metadata", "annotations"}} {
		switch {
		case isPrefix(keys, section):
			for _, e := range value.get(section[len(keys):]...).pairs() {
				c.refuseReserved(e.name(), e.key.at)
			}
		case !isPrefix(section, keys):
		case len(keys) > 3:
			c.errorf(at, "a / inside a key is written ~1").suggest("write /metadata/" + keys[1] + "/" + strings.Join(keys[2:], "~1"))
		default:
			c.refuseReserved(keys[2], at)
		}
	}
}
