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
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"windvane.dev/windvane/rules/openapi"
)

// validator validates custom resources with the API server's own code: their schema, its CEL rules, and that the items
// of sets and keyed lists are unique.
type validator struct {
	schema  *structuralschema.Structural
	openAPI validation.SchemaValidator
	// rules compiles the CEL rules at first use. Its result is nil if the schema has none.
	rules func() *cel.Validator
}

func newValidator(schema *structuralschema.Structural) validator {
	return validator{
		schema:  schema,
		openAPI: validation.NewSchemaValidatorFromOpenAPI(schema.ToKubeOpenAPI()),
		rules:   sync.OnceValue(func() *cel.Validator { return cel.NewValidator(schema, true, celconfig.PerCallLimit) }),
	}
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
func (v validator) validate(old, next map[string]any) (errs field.ErrorList) {
	// The CEL library tells a creation by an untyped nil.
	var before any
	var options []cel.Option
	if old == nil {
		errs = validation.ValidateCustomResource(nil, next, v.openAPI)
	} else {
		// With ratcheting, a value that an update leaves as it is need not be valid.
		correlated := common.NewCorrelatedObject(next, old, &model.Structural{Structural: v.schema})
		errs = validation.ValidateCustomResourceUpdate(nil, next, old, v.openAPI, validation.WithRatcheting(correlated))
		before, options = old, []cel.Option{cel.WithRatcheting(correlated)}
	}
	// CEL rules count on the types and required fields of the schema.
	if len(errs) == 0 {
		errs, _ = v.rules().Validate(
			context.Background(), nil, v.schema, next, before, celconfig.RuntimeCELCostBudget, options...)
	}
	if old == nil || len(listtype.ValidateListSetsAndMaps(nil, v.schema, old)) == 0 {
		errs = append(errs, listtype.ValidateListSetsAndMaps(nil, v.schema, next)...)
	}
	// The libraries visit the fields of a map in no fixed order.
	slices.SortFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errs
}
