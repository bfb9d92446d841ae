package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// isComputed reports whether a text holds an expression, or its escape.
func isComputed(text string) bool { return strings.Contains(text, "${") }

// literal reports whether a value is there and holds no expression, and refuses one that does.
func (c *compiler) literal(n *node, what string) bool {
	if n == nil {
		return false
	}
	if i := strings.Index(n.raw, "${"); i >= 0 {
		c.errorf(n.within(i), "%s cannot hold an expression", what).suggest("write the value itself")
		return false
	}
	ok := true
	for _, item := range n.items {
		ok = c.literal(item, what) && ok
	}
	for _, e := range n.entries {
		ok = c.literal(e.key, what) && ok
		ok = c.literal(e.value, what) && ok
	}
	return ok
}

// valid checks a literal string with one of Kubernetes' validators.
func (c *compiler) valid(n *node, what string, problems func(string) []string) bool {
	if !c.literal(n, what) {
		return false
	}
	found := problems(n.str())
	if len(found) > 0 {
		problem, _, _ := strings.Cut(found[0], " (e.g.")
		c.errorf(n.at, "%q is not valid as %s: %s", n.raw, what, problem)
	}
	return len(found) == 0
}

// validLiterals checks those items of a list that hold no expression.
func (c *compiler) validLiterals(n *node, what string, problems func(string) []string) {
	for _, item := range n.list() {
		if item.isLiteral() {
			c.valid(item, what, problems)
		}
	}
}

// kind reads a literal apiVersion and kind. It is empty if either is refused.
func (c *compiler) kind(apiVersion, kind *node) schema.GroupVersionKind {
	versionOK := c.valid(apiVersion, "apiVersion", apiVersionProblems)
	if !c.valid(kind, "kind", kindProblems) || !versionOK {
		return schema.GroupVersionKind{}
	}
	return schema.FromAPIVersionAndKind(apiVersion.str(), kind.str())
}

func apiVersionProblems(text string) []string {
	group, version, _ := strings.Cut(text, "/")
	if text != "v1" && (validation.IsDNS1123Subdomain(group) != nil || validation.IsDNS1035Label(version) != nil) {
		return []string{"it is v1, or a group and a version, as in apps/v1"}
	}
	return nil
}

func kindProblems(text string) []string {
	if validation.IsDNS1035Label(strings.ToLower(text)) != nil {
		return []string{"it is one word, as in ConfigMap"}
	}
	return nil
}
