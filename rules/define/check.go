package define

import (
	"cmp"
	"context"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"windvane.dev/windvane/rules/openapi"
)

// This file checks defaults and CEL rules with the API server's own libraries, so that an error has a position and
// needs no cluster.

// maxRuleCost is the API server's limit on the estimated cost of one CEL rule, over all the values that it applies to.
const maxRuleCost = 10_000_000

// nesting describes the lists and maps that a field is in.
type nesting struct {
	// occurrences is how many values of the field one object can hold, unless unbounded is set.
	occurrences float64
	unbounded   bool
	// inUnkeyedList is set if the API server cannot tell which earlier value a value of the field replaces.
	inUnkeyedList bool
}

// enter returns the nesting of the elements of a list or a map.
func (n nesting) enter(container openapi.Props) nesting {
	if limit := cmp.Or(container.MaxItems, container.MaxProperties); limit != nil {
		n.occurrences *= float64(*limit)
	} else {
		n.unbounded = true
	}
	n.inUnkeyedList = n.inUnkeyedList || container.Type == openapi.TypeArray && container.XListMapKeys == nil
	return n
}

// checkedSchema returns the schema of spec or status, and reports what the API server would refuse in it.
func (p fieldParser) checkedSchema(f *field) map[string]any {
	if p.failed {
		// A schema with holes would cause further errors wherever the rule names a field.
		return schemaOrAny(nil)
	}
	props := f.schema()
	structural, err := openapi.Structural(&props)
	if err != nil {
		p.errorf(f.at, "%v", err)
	} else {
		p.check(f, structural, nesting{occurrences: 1})
	}
	return unstructured(props)
}

// check checks the fields below f, and if they are valid, f itself. An error below would show again at each level.
func (p fieldParser) check(f *field, s *structuralschema.Structural, in nesting) bool {
	valid := true
	for _, name := range f.names() {
		property := s.Properties[name]
		valid = p.check(f.properties[name], &property, in) && valid
	}
	if s.Items != nil && f.element != nil {
		valid = p.check(f.element, s.Items, in.enter(f.keywords))
	} else if f.element != nil {
		valid = p.check(f.element, s.AdditionalProperties.Structural, in.enter(f.keywords))
	}
	return valid && p.checkRules(f, s, in) && p.checkDefault(f, s)
}

func (p fieldParser) checkDefault(f *field, s *structuralschema.Structural) bool {
	at, isWritten := f.markers["default"]
	if !isWritten {
		return true
	}
	// The library takes the outermost schema for that of a whole object, so the field is put inside another.
	outer := &structuralschema.Structural{Items: s}
	errs, err := defaulting.ValidateDefaults(context.Background(), nil, outer, false, true)
	if err != nil {
		p.errorf(at, "default: %v", err)
	} else if len(errs) > 0 {
		problem := strings.TrimLeft(strings.TrimPrefix(errs[0].Error(), "items.default"), ".: ")
		p.errorf(at, "the default is not valid: %s", strings.Replace(problem, "  in body", "", 1))
	}
	return err == nil && len(errs) == 0
}

func (p fieldParser) checkRules(f *field, s *structuralschema.Structural, in nesting) bool {
	rules := f.rules()
	if len(rules) == 0 {
		return true
	}
	declared := model.SchemaDeclType(s, false)
	if declared == nil {
		p.errorf(rules[0].at, "CEL cannot read a value of type any, so it can be neither validated nor immutable")
		return false
	}
	env := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	results, err := cel.Compile(s, declared, celconfig.PerCallLimit, env, cel.NewExpressionsEnvLoader())
	if err != nil {
		p.errorf(rules[0].at, "%v", err)
	}
	valid := err == nil
	for i, result := range results {
		if problem, hint := ruleProblem(rules[i], result, s, in); problem != "" {
			p.errorf(rules[i].at, "%s", problem).Suggest(hint)
			valid = false
		}
	}
	return valid
}

// ruleProblem returns why the API server would refuse a compiled rule, and how to mend that. Both are empty if it would
// accept the rule.
func ruleProblem(
	rule celRule, result cel.CompilationResult, s *structuralschema.Structural, in nesting,
) (problem, hint string) {
	if in.unbounded {
		in.occurrences = float64(result.MaxCardinality)
	}
	// The further lines of a compilation error repeat the rule.
	firstLine := func(text string) string { return strings.SplitN(text, "\n", 2)[0] }
	switch {
	case result.Error != nil:
		return "CEL: " + firstLine(result.Error.Detail), ""
	case result.MessageExpressionError != nil:
		return "CEL: " + firstLine(result.MessageExpressionError.Detail), ""
	case result.UsesOldSelf && in.inUnkeyedList:
		return "an item of a list without keys cannot be compared with its earlier value",
			"give the list listMapKeys, or make the whole list immutable"
	case float64(result.MaxCost)*in.occurrences > maxRuleCost:
		return "the API server would refuse this check as too costly",
			"give the lists, maps and strings that it reads or is in a maxItems, maxProperties or maxLength"
	case rule.FieldPath != "":
		if _, _, err := cel.ValidFieldPath(rule.FieldPath, s); err != nil {
			return "fieldPath: " + err.Error(), "write it as in .replicas"
		}
	}
	return "", ""
}
