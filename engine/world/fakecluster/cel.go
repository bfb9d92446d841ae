package fakecluster

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"windvane.dev/windvane/rules/openapi"
)

// serverRules checks what Kubernetes adds to OpenAPI, with the API server's own code: CEL validation rules, and that
// the items of sets and keyed lists are unique.
type serverRules struct {
	schema *structuralschema.Structural
	// validator compiles the CEL rules at first use. Its result is nil if the schema has none.
	validator func() *cel.Validator
}

func newServerRules(schema *structuralschema.Structural) serverRules {
	compile := func() *cel.Validator { return cel.NewValidator(schema, true, celconfig.PerCallLimit) }
	return serverRules{schema: schema, validator: sync.OnceValue(compile)}
}

func structuralOf(root *spec.Schema) (*structuralschema.Structural, error) {
	var props openapi.Props
	data, err := json.Marshal(root)
	if err := cmp.Or(err, json.Unmarshal(data, &props)); err != nil {
		return nil, err
	}
	return openapi.Structural(&props)
}

// validate checks the next state of an object. old is nil for a creation.
func (r serverRules) validate(old, next map[string]any) field.ErrorList {
	// The library tells a creation by an untyped nil.
	var before any
	var options []cel.Option
	if old != nil {
		before = old
		// With ratcheting, a value that an update leaves as it is need not pass a rule.
		correlated := common.NewCorrelatedObject(next, old, &model.Structural{Structural: r.schema})
		options = append(options, cel.WithRatcheting(correlated))
	}
	errs, _ := r.validator().Validate(
		context.Background(), nil, r.schema, next, before, celconfig.RuntimeCELCostBudget, options...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, r.schema, next)...)
	// The library visits the fields of a map in no fixed order.
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Field, b.Field) })
	return errs
}
