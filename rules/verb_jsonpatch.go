package rules

import (
	"path"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

type jsonPatchVerb struct {
	JSONPatch *node `json:"jsonPatch" is:"array,string" items:"object,string" doc:"RFC 6902 operations on target, made repeatable."`
	targetOption
	subresourceOption
}

type operationSpec struct {
	origin
	Op    *node `json:"op" is:"string" required:"true"`
	Path  *node `json:"path" is:"string" required:"true"`
	From  *node `json:"from" is:"string"`
	Value *node `json:"value" is:"any" blank:"true"`
}

func (v jsonPatchVerb) compile(c *compiler, s *step) {
	s.action.Patch = &Patch{Operations: true, Subresource: v.Subresource.str()}
	body := c.patchBody(s, v.JSONPatch, template.Options{}).template
	var compared []write
	for i, item := range v.JSONPatch.list() {
		if item.jsonType() == "object" {
			compared = append(compared, c.operation(s, decodeAs[operationSpec](&c.decoder, item, "an operation"))...)
			continue
		}
		if body != nil && item != v.JSONPatch && body.Field(strconv.Itoa(i)).Unwrap() == nil {
			c.errorf(item.at, "an operation is a map with op and path, or exactly one ${…}")
		}
		s.writes = append(s.writes, write{at: item.at})
	}
	c.patchTarget(s, v.Target, compared)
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
		if end := path.Base(pointer.raw); (op == "remove" || pointer == spec.From) && !strings.Contains(end, "}") {
			s.action.Patch.FixedEnds = append(s.action.Patch.FixedEnds, end)
		}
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
	for i, key := range keys {
		if strings.Count(key, "~") != strings.Count(key, "~0")+strings.Count(key, "~1") {
			c.errorf(n.at, "in a JSON pointer, ~ is followed by 0 (for ~) or 1 (for /)")
		}
		keys[i] = jsonpointer.Unescape(key)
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
