package validate

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/schedule"
	"windvane.dev/windvane/rules/yamlnode"
)

// Literal reports whether a value is present and contains no expression. It records an error if it contains one.
func (v *Validator) Literal(n *yamlnode.Node, what string) bool {
	if n == nil {
		return false
	}
	if i := strings.Index(n.Raw, "${"); i >= 0 {
		v.Errorf(n.Within(i), "%s cannot hold an expression", what).Suggest("write the value itself")
		return false
	}
	ok := true
	for _, item := range n.Items {
		ok = v.Literal(item, what) && ok
	}
	for _, e := range n.Entries {
		ok = v.Literal(e.Key, what) && ok
		ok = v.Literal(e.Value, what) && ok
	}
	return ok
}

// Valid reports whether a string is present, is literal and passes a validator such as validation.IsDNS1123Label. It
// records an error if the string is present but not valid.
func (v *Validator) Valid(n *yamlnode.Node, what string, problems func(string) []string) bool {
	if !v.Literal(n, what) {
		return false
	}
	found := problems(n.Str())
	if len(found) > 0 {
		problem, _, _ := strings.Cut(found[0], " (e.g.")
		v.Errorf(n.At, "%q is not valid as %s: %s", n.Raw, what, problem)
	}
	return len(found) == 0
}

// ValidLiterals calls Valid for each item of a list that contains no expression.
func (v *Validator) ValidLiterals(n *yamlnode.Node, what string, problems func(string) []string) {
	for _, item := range n.List() {
		if item.IsLiteral() {
			v.Valid(item, what, problems)
		}
	}
}

// ParseKind parses a literal apiVersion and kind. The result is empty if either is invalid.
func (v *Validator) ParseKind(apiVersion, kind *yamlnode.Node) schema.GroupVersionKind {
	versionOK := v.Valid(apiVersion, "apiVersion", apiVersionProblems)
	if !v.Valid(kind, "kind", kindProblems) || !versionOK {
		return schema.GroupVersionKind{}
	}
	return schema.FromAPIVersionAndKind(apiVersion.Str(), kind.Str())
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

// ParseDuration parses a literal, positive duration. It returns zero if the value is absent or does not parse.
func (v *Validator) ParseDuration(n *yamlnode.Node, what string) time.Duration {
	if !v.Literal(n, what) {
		return 0
	}
	d, err := schedule.ParseDuration(n.Value)
	if err != nil {
		v.Errorf(n.At, "%s: %v", what, err)
	} else if d <= 0 {
		v.Errorf(n.At, "%s must be longer than zero", what)
	}
	return d
}

// ParseFieldPath parses a map key that is a field path, such as spec.nodeName.
func (v *Validator) ParseFieldPath(key *yamlnode.Node) fields.Path {
	if !v.Literal(key, "a path under fields") {
		return nil
	}
	path, err := fields.ParsePath(key.Raw)
	if err != nil {
		v.Errorf(key.At, "%v", err)
	}
	return path
}

// IsKubernetesDomain reports whether a domain is reserved for the Kubernetes project.
func IsKubernetesDomain(domain string) bool {
	return strings.HasSuffix("."+domain, ".kubernetes.io") || strings.HasSuffix("."+domain, ".k8s.io")
}
