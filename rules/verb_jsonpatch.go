package rules

import (
	"path"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

type jsonPatchVerb struct {
	JSONPatch *yamlnode.Node `json:"jsonPatch" is:"array,string" items:"object,string"`
	targetOption
	subresourceOption
}

// Docs implements yamlnode.Documented.
func (*jsonPatchVerb) Docs() map[string]string {
	return map[string]string{
		"jsonPatch": "RFC 6902 operations on target, made repeatable.",
	}
}

type operationSpec struct {
	yamlnode.Origin
	Op    *yamlnode.Node `json:"op" is:"string" required:"true"`
	Path  *yamlnode.Node `json:"path" is:"string" required:"true"`
	From  *yamlnode.Node `json:"from" is:"string"`
	Value *yamlnode.Node `json:"value" is:"any" blank:"true"`
}

func (v jsonPatchVerb) compile(a *actionCompiler) {
	a.action.Patch = &Patch{Operations: true, Subresource: v.Subresource.Str()}
	body := a.patchBody(v.JSONPatch, template.Options{}).template
	var compared []write
	for i, item := range v.JSONPatch.List() {
		if item.JSONType() == "object" {
			compared = append(compared, a.operation(validate.Decode[operationSpec](a.Validator, item, "an operation"))...)
			continue
		}
		if body != nil && item != v.JSONPatch && body.Field(strconv.Itoa(i)).Unwrap() == nil {
			a.Errorf(item.At, "an operation is a map with op and path, or exactly one ${…}")
		}
		a.writes = append(a.writes, write{at: item.At})
	}
	a.patchTarget(v.Target, compared)
}

// operation validates one JSON Patch operation and records the fields that it writes. It returns those that it only
// reads.
func (a *actionCompiler) operation(spec *operationSpec) (compared []write) {
	op := spec.Op.Str()
	if spec.Op.IsLiteral() && a.OneOf(spec.Op, "op", []string{"add", "remove", "replace", "move", "copy", "test"}) {
		a.checkOperand(spec, "value", op == "add" || op == "replace" || op == "test")
		a.checkOperand(spec, "from", op == "move" || op == "copy")
	}
	for _, pointer := range []*yamlnode.Node{spec.Path, spec.From} {
		if pointer == nil {
			continue
		}
		keys := a.pointer(pointer)
		w := write{path: fieldOf(keys), at: pointer.At}
		if op == "test" || op == "copy" && pointer == spec.From {
			compared = append(compared, w)
			continue
		}
		a.writes = append(a.writes, w)
		if end := path.Base(pointer.Raw); (op == "remove" || pointer == spec.From) && !strings.Contains(end, "}") {
			a.action.Patch.FixedEnds = append(a.action.Patch.FixedEnds, end)
		}
		a.checkPointerMarks(keys, pointer.At, spec.Value)
	}
	return compared
}

func (a *actionCompiler) checkOperand(spec *operationSpec, key string, needed bool) {
	if needed && !spec.YAML.Has(key) {
		a.Errorf(spec.YAML.At, "op %s needs %s", spec.Op.Str(), key)
	} else if !needed && spec.YAML.Has(key) {
		a.Errorf(spec.YAML.KeyAt(key), "op %s takes no %s", spec.Op.Str(), key).Suggest("remove it")
	}
}

// pointer returns the unescaped segments of a JSON pointer, up to the first that contains an expression.
func (a *actionCompiler) pointer(n *yamlnode.Node) []string {
	literal, _, computed := strings.Cut(n.Raw, "${")
	if literal != "" && literal[0] != '/' {
		a.Errorf(n.At, "a JSON pointer begins with /").Suggest("write it as in /spec/replicas, with ~1 for a / inside a key")
		return nil
	}
	keys := strings.Split(literal, "/")[1:]
	if computed && len(keys) > 0 {
		keys = keys[:len(keys)-1]
	}
	for i, key := range keys {
		if strings.Count(key, "~") != strings.Count(key, "~0")+strings.Count(key, "~1") {
			a.Errorf(n.At, "in a JSON pointer, ~ is followed by 0 (for ~) or 1 (for /)")
		}
		keys[i] = jsonpointer.Unescape(key)
	}
	return keys
}

// fieldOf truncates a pointer's segments at the first that may be a list index.
func fieldOf(keys []string) fields.Path {
	for i, key := range keys {
		if _, err := strconv.Atoi(key); err == nil || key == "-" {
			return keys[:i]
		}
	}
	return keys
}

// checkPointerMarks reports an operation that writes one of the engine's labels or annotations.
func (a *actionCompiler) checkPointerMarks(keys []string, at yamlnode.Cursor, value *yamlnode.Node) {
	for _, section := range [][]string{{"metadata", "labels"}, {"metadata", "annotations"}} {
		switch {
		case isPrefix(keys, section):
			for _, e := range value.Get(section[len(keys):]...).Pairs() {
				a.refuseReserved(e.Name(), e.Key.At)
			}
		case !isPrefix(section, keys):
		case len(keys) > 3:
			a.Errorf(at, "a / inside a key is written ~1").
				Suggest("write /metadata/" + keys[1] + "/" + strings.Join(keys[2:], "~1"))
		default:
			a.refuseReserved(keys[2], at)
		}
	}
}
