package openapi

import (
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/util"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// objectMeta returns the schema of metav1.ObjectMeta.
var objectMeta = sync.OnceValue(func() *Schema { return reflector{}.schema(reflect.TypeFor[metav1.ObjectMeta]()) })

// reflector builds Schemas from the Go types of k8s.io/api. It caches the schema of each struct, which also ends the
// recursion for types that contain themselves.
type reflector map[reflect.Type]*Schema

func (r reflector) schema(t reflect.Type) *Schema {
	if props, ok := customJSON(t); ok {
		if props.XPreserveUnknownFields != nil {
			return nil
		}
		return &Schema{typ: props.Type, quantity: t == reflect.TypeFor[resource.Quantity]()}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return r.schema(t.Elem())
	case reflect.Struct:
		if r[t] == nil {
			r[t] = &Schema{typ: TypeObject, fields: map[string]*Schema{}}
			r[t].mergeStrategy = sync.OnceValue(func() mergeStrategy { return strategyOf(mergeType(t)) })
			r.addFields(t)
		}
		return r[t]
	case reflect.Map:
		return &Schema{typ: TypeObject, open: true, additional: r.schema(t.Elem())}
	case reflect.Slice:
		atomic := func() mergeStrategy { return mergeStrategy{listType: ListAtomic} }
		return &Schema{typ: TypeArray, items: r.schema(t.Elem()), mergeStrategy: atomic}
	default:
		if typ, ok := scalarTypes[t.Kind()]; ok {
			return &Schema{typ: typ}
		}
		return nil
	}
}

// scalarTypes maps the scalar kinds of Go that the Kubernetes API uses to their OpenAPI types.
var scalarTypes = map[reflect.Kind]string{
	reflect.String:  TypeString,
	reflect.Bool:    TypeBoolean,
	reflect.Int:     TypeInteger,
	reflect.Int32:   TypeInteger,
	reflect.Int64:   TypeInteger,
	reflect.Float64: TypeNumber,
}

// addFields adds the JSON fields of a struct to its schema.
func (r reflector) addFields(t reflect.Type) {
	for field := range jsonFields(t) {
		s := r.schema(field.Type)
		if s.Type() == TypeArray || s.Type() == TypeObject {
			s = s.withStrategy(sync.OnceValue(func() mergeStrategy { return fieldStrategy(t, field.name, field.Type) }))
		}
		r[t].fields[field.name] = s
	}
}

// mergeSchema returns the structured-merge-diff schema of all built-in types. client-go does not export it, so it is
// taken from an arbitrary object that has been converted to a typed value.
var mergeSchema = sync.OnceValue(func() *smd.Schema {
	sample := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	value, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(sample)
	if err != nil {
		panic("client-go does not know ConfigMap: " + err.Error())
	}
	return value.Schema()
})

// mergeType returns the structured-merge-diff definition of a Go type, or the zero value if it has none.
func mergeType(t reflect.Type) smd.Atom {
	definition, _ := mergeSchema().FindNamedType(util.ToRESTFriendlyName(t.PkgPath() + "." + t.Name()))
	return definition.Atom
}

// fieldStrategy returns the merge strategy of one field of a struct. A type that cannot be applied is missing from
// mergeSchema, and its lists count as atomic.
func fieldStrategy(owner reflect.Type, name string, t reflect.Type) mergeStrategy {
	value, _ := mergeSchema().Resolve(mergeField(mergeType(owner), name).Type)
	if value.List == nil && t.Kind() == reflect.Slice {
		return mergeStrategy{listType: ListAtomic}
	}
	return strategyOf(value)
}

func strategyOf(value smd.Atom) mergeStrategy {
	switch {
	case value.List == nil:
		return mergeStrategy{atomicMap: value.Map != nil && value.Map.ElementRelationship == smd.Atomic}
	case value.List.ElementRelationship != smd.Associative:
		return mergeStrategy{listType: ListAtomic}
	case len(value.Keys) == 0:
		return mergeStrategy{listType: ListSet}
	}
	item, _ := mergeSchema().Resolve(value.List.ElementType)
	defaults := map[string]any{}
	for _, key := range value.Keys {
		defaults[key] = mergeField(item, key).Default
		if n, ok := defaults[key].(int); ok {
			defaults[key] = int64(n)
		}
	}
	return mergeStrategy{listType: ListMap, keys: value.Keys, defaults: defaults}
}

func mergeField(of smd.Atom, name string) smd.StructField {
	if of.Map == nil {
		return smd.StructField{}
	}
	field, _ := of.FindField(name)
	return field
}

// jsonField is a field of a struct of k8s.io/api, as JSON shows it.
type jsonField struct {
	reflect.StructField
	name string
	// owner is the struct that declares the field, which may be embedded in another.
	owner reflect.Type
}

// jsonFields yields the fields of a struct, with those of the structs that it inlines.
func jsonFields(t reflect.Type) iter.Seq[jsonField] {
	return func(yield func(jsonField) bool) {
		for f := range t.Fields() {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if name == "" && f.Anonymous {
				for inner := range jsonFields(f.Type) {
					inner.Index = slices.Concat(f.Index, inner.Index)
					if !yield(inner) {
						return
					}
				}
			} else if name != "" && name != "-" && !yield(jsonField{StructField: f, name: name, owner: t}) {
				return
			}
		}
	}
}
