// Package catalog gathers what some files hold for the commands that read them
// without running them: their rules, those inside ConfigMap manifests included,
// and the kinds that they define.
package catalog

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// Catalog is the content of some files.
type Catalog struct {
	// Rules are those that load, and Errors the mistakes of all else.
	Rules  []*rules.Rule
	Errors []*rules.Error
	// Others holds the files' documents that are no rules.
	Others []rules.Document
	// Defined holds the kinds of define and of CustomResourceDefinition manifests.
	Defined map[schema.GroupVersionKind]openapi.Kind
}

// Load reads files.
func Load(files ...rules.File) *Catalog {
	set := rules.Load(files...)
	c := &Catalog{Others: set.Others, Defined: map[schema.GroupVersionKind]openapi.Kind{}}
	embedded := set.Embedded()
	c.Rules, c.Errors = slices.Concat(set.Rules, embedded.Rules), slices.Concat(set.Errors(), embedded.Errors())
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

// DefinedBy describes the kind that a rule defines, if any.
func DefinedBy(rule *rules.Rule) map[schema.GroupVersionKind]openapi.Kind {
	// It fails only for a rule that has no definition, as the loader has checked any other.
	kinds, _ := openapi.FromCRD(rule.Definition)
	return kinds
}

// Kind describes a kind that the files define, or that Kubernetes itself serves.
func (c *Catalog) Kind(kind schema.GroupVersionKind) (openapi.Kind, bool) {
	if defined, ok := c.Defined[kind]; ok {
		return defined, true
	}
	described, info, ok := openapi.Builtin(kind)
	return openapi.Kind{Schema: described, Info: info}, ok
}
