package rules

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// MaxTenantSize is the size in bytes of the keys and values of the largest rule or library of a tenant, with its
// functions and includes written out. A compiled expression can take 300 times the memory of its text.
const MaxTenantSize = 32 << 10

// tenantChecker finds what a tenant rule's text asks for beyond its namespace. It is there to give early and clear
// errors. What an expression computes is known only at run time, so the engine also checks every request.
type tenantChecker struct {
	yamlnode.Report
	rule      *Rule
	namespace string
}

// confine returns a copy of a compiled rule as a tenant rule of a namespace, and the errors that keep it from running.
func confine(rule *Rule, namespace string) compiled {
	c := &tenantChecker{rule: rule, namespace: namespace}
	c.checkSettings()
	c.checkWatch()
	c.checkLookups()
	c.checkActions()
	yamlnode.SortErrors(c.Errors)

	confined := new(*rule)
	confined.Name = TenantID(namespace, rule.Name).Name
	if rule.Formerly != "" {
		confined.Formerly = TenantID(namespace, rule.Formerly).Name
	}
	confined.Watch = nil
	for _, source := range rule.Watch {
		source = new(*source)
		source.Namespaces = []string{namespace}
		confined.Watch = append(confined.Watch, source)
	}
	return compiled{rule: confined, errors: c.Errors}
}

func (c *tenantChecker) checkSettings() {
	rule, spec := c.rule, c.rule.spec
	if rule.ServiceAccount.Namespace != c.namespace {
		c.Errorf(spec.KeyAt("serviceAccount"),
			"a rule outside the engine's namespace is a tenant rule, and must name a serviceAccount of namespace %s",
			c.namespace)
	}
	if spec.Has("define") {
		c.Errorf(spec.KeyAt("define"), "a tenant rule cannot have define, because a CRD is in no namespace")
	}
	if rule.Finalizer != nil && rule.Finalizer.Name != "" {
		c.Errorf(spec.KeyAt("finalizer", "name"), "a tenant rule cannot choose the name of its finalizer").
			Suggest("remove name")
	}
	if rule.Flow.Shares > defaultShares {
		c.Errorf(spec.KeyAt("flow", "shares"), "a tenant rule may have at most %d shares", defaultShares)
	}
}

func (c *tenantChecker) checkWatch() {
	for i, n := range c.rule.spec.Get("watch").List() {
		source := c.rule.Watch[i]
		c.checkKind(source.Kind, n.KeyAt("kind"))
		if source.NamespaceSelector != nil {
			c.refuseOutside(n.KeyAt("namespaceSelector"))
		}
		if n.Has("namespace") && !slices.Equal(source.Namespaces, []string{c.namespace}) {
			c.refuseOutside(n.KeyAt("namespace"))
		}
	}
}

func (c *tenantChecker) checkLookups() {
	for _, name := range slices.Sorted(maps.Keys(c.rule.Related)) {
		lookup := c.rule.Related[name]
		at := func(key string) yamlnode.Cursor { return c.rule.spec.KeyAt(varRelated, name, key) }
		c.checkKind(lookup.Kind, at("kind"))
		c.checkLocal(lookup.Cluster, at("cluster"))
		c.checkNamespaces(lookup.Namespaces, at("namespace"))
		if lookup.NamespaceSelector != nil {
			c.refuseOutside(at("namespaceSelector"))
		} else if lookup.AllNamespaces {
			c.refuseOutside(at("namespace"))
		}
	}
}

func (c *tenantChecker) checkActions() {
	for _, action := range c.rule.AllActions() {
		at := func(keys ...string) yamlnode.Cursor {
			root, path := c.rule.locate(slices.Concat(action.Path, keys))
			return root.KeyAt(path...)
		}
		c.checkLocal(action.Cluster, at("cluster"))
		if child := action.Child; child != nil {
			verb := string(action.Verb)
			c.checkNamespaces(child.Manifest.Field("metadata", "namespace"), at(verb, "metadata", "namespace"))
			for _, kind := range child.Kinds {
				c.checkKind(kind, at(verb, "kind"))
			}
		}
	}
}

func (c *tenantChecker) checkKind(kind schema.GroupVersionKind, at yamlnode.Cursor) {
	if namespaced, known := c.rule.scopeOf(kind); known && !namespaced {
		c.Errorf(at, "a tenant rule works only in namespace %s, and a %s is in no namespace", c.namespace, kind.Kind)
	}
}

func (c *tenantChecker) checkLocal(cluster *template.Template, at yamlnode.Cursor) {
	if cluster != nil {
		c.Errorf(at, "a tenant rule cannot reach another cluster")
	}
}

func (c *tenantChecker) checkNamespaces(namespaces *template.Template, at yamlnode.Cursor) {
	if slices.ContainsFunc(literalNamespaces(namespaces), func(name string) bool { return name != c.namespace }) {
		c.refuseOutside(at)
	}
}

func (c *tenantChecker) refuseOutside(at yamlnode.Cursor) {
	c.Errorf(at, "a tenant rule works only in namespace %s", c.namespace).Suggest("remove this field")
}
