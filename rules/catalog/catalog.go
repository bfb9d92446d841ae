// Package catalog loads files for the commands that inspect rules without running them, such as check and rbac. It
// collects the rules, including those inside ConfigMap manifests, and the kinds that the files define.
package catalog

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// Catalog holds the rules and kinds that were found in a set of files.
type Catalog struct {
	// Rules holds the valid rules. Errors holds the errors of the invalid rules and CRDs.
	Rules  []*rules.Rule
	Errors []*rules.Error
	// Libraries counts the platform's libraries.
	Libraries int
	// Others holds the YAML documents that are not rules.
	Others []rules.Document
	// Defined holds the kinds that are declared by a rule's define or by a CustomResourceDefinition manifest.
	Defined map[schema.GroupVersionKind]openapi.Kind
}

// Load parses the files into a Catalog.
func Load(files ...rules.File) *Catalog { return LoadIn("", files...) }

// LoadIn is Load for the engine of a namespace, to which a rule of any other is a tenant rule. See rules.LoadIn.
func LoadIn(namespace string, files ...rules.File) *Catalog {
	set := rules.LoadIn(namespace, files...)
	embedded := set.Embedded()
	if len(embedded.Libraries.Names()) > 0 && len(set.Invalid)+len(set.InvalidLibraries) > 0 {
		// What a plain document lacks may be a library inside a ConfigMap.
		set = rules.LoadWithFallback(namespace, embedded.Libraries, files...)
		embedded = set.Embedded()
	}
	c := &Catalog{
		Rules:     slices.Concat(set.Rules, embedded.Rules),
		Errors:    slices.Concat(set.Errors(), embedded.Errors()),
		Others:    set.Others,
		Libraries: len(set.Libraries.Names()) + len(embedded.Libraries.Names()),
		Defined:   map[schema.GroupVersionKind]openapi.Kind{},
	}
	for _, document := range slices.Concat(set.Others, embedded.Others) {
		if !openapi.IsCRD(document.Value) {
			continue
		}
		kinds, err := openapi.FromCRD(document.Value)
		if err != nil {
			c.Errors = append(c.Errors, document.ErrorAt([]string{"spec"}, err.Error()))
		}
		maps.Copy(c.Defined, kinds)
	}
	for _, rule := range c.Rules {
		maps.Copy(c.Defined, DefinedBy(rule))
	}
	return c
}

// DefinedBy returns the kind that a rule declares with define. The result is empty if the rule declares none.
func DefinedBy(rule *rules.Rule) map[schema.GroupVersionKind]openapi.Kind {
	// The loader has validated the definition, so an error can only mean that the rule has none.
	kinds, _ := openapi.FromCRD(rule.Definition)
	return kinds
}

// Kind returns a kind that the files define or that is built into Kubernetes, and false for any other.
func (c *Catalog) Kind(kind schema.GroupVersionKind) (openapi.Kind, bool) {
	if defined, ok := c.Defined[kind]; ok {
		return defined, true
	}
	described, info, ok := openapi.Builtin(kind)
	return openapi.Kind{Schema: described, Info: info}, ok
}
