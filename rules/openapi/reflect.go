package openapi

import (
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/util"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

var objectMeta = sync.OnceValue(func() *Schema { return reflector{}.schema(reflect.TypeFor[metav1.ObjectMeta]()) })

// reflector makes schemas from the types of k8s.io/api. It holds the structs that it has seen.
type reflector map[reflect.Type]*Schema

func (r reflector) schema(t reflect.Type) *Schema {
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		return &Schema{quantity: true}
	case reflect.TypeFor[intstr.IntOrString]():
		return &Schema{}
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[metav1.Duration](),
		reflect.TypeFor[[]byte]():
		return &Schema{typ: TypeString}
	case reflect.TypeFor[runtime.RawExtension](), reflect.TypeFor[metav1.FieldsV1]():
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return r.schema(t.Elem())
	case reflect.Struct:
		if r[t] == nil {
			r[t] = &Schema{typ: TypeObject, fields: map[string]*Schema{}}
			r[t].merging = sync.OnceValue(func() merging { return mergingOf(mergeType(t)) })
			r.addFields(t, t)
		}
		return r[t]
	case reflect.Map:
		return &Schema{typ: TypeObject, open: true, rest: r.schema(t.Elem())}
	case reflect.Slice:
		return &Schema{typ: TypeArray, items: r.schema(t.Elem()), merging: func() merging { return merging{listType: ListAtomic} }}
	case reflect.String:
		return &Schema{typ: TypeString}
	case reflect.Bool:
		return &Schema{typ: TypeBoolean}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return &Schema{typ: TypeInteger}
	case reflect.Float64:
		return &Schema{typ: TypeNumber}
	default:
		return nil
	}
}

// addFields gives owner the fields of t, which is owner itself or a struct inlined in it.
func (r reflector) addFields(owner, t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			r.addFields(owner, field.Type)
		case name != "" && name != "-":
			s := r.schema(field.Type)
			if s.Type() == TypeArray || s.Type() == TypeObject {
				s = s.mergingAs(sync.OnceValue(func() merging { return fieldMerging(owner, name, field.Type) }))
			}
			r[owner].fields[name] = s
		}
	}
}

// mergeSchema is what server-side apply knows of the built-in types. client-go hands it out only with a value.
var mergeSchema = sync.OnceValue(func() *smd.Schema {
	sample := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap"}}
	value, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(sample)
	if err != nil {
		panic("client-go does not know ConfigMap: " + err.Error())
	}
	return value.Schema()
})

func mergeType(t reflect.Type) smd.Atom {
	definition, _ := mergeSchema().FindNamedType(util.ToRESTFriendlyName(t.PkgPath() + "." + t.Name()))
	return definition.Atom
}

// fieldMerging says how a struct's field merges. Types that are never applied have only atomic lists.
func fieldMerging(owner reflect.Type, name string, t reflect.Type) merging {
	value, _ := mergeSchema().Resolve(mergeField(mergeType(owner), name).Type)
	if value.List == nil && t.Kind() == reflect.Slice {
		return merging{listType: ListAtomic}
	}
	return mergingOf(value)
}

func mergingOf(value smd.Atom) merging {
	switch {
	case value.List == nil:
		return merging{atomicMap: value.Map != nil && value.Map.ElementRelationship == smd.Atomic}
	case value.List.ElementRelationship != smd.Associative:
		return merging{listType: ListAtomic}
	case len(value.Keys) == 0:
		return merging{listType: ListSet}
	}
	item, _ := mergeSchema().Resolve(value.List.ElementType)
	defaults := map[string]any{}
	for _, key := range value.Keys {
		defaults[key] = mergeField(item, key).Default
		if n, ok := defaults[key].(int); ok {
			defaults[key] = int64(n)
		}
	}
	return merging{listType: ListMap, keys: value.Keys, defaults: defaults}
}

func mergeField(of smd.Atom, name string) smd.StructField {
	if of.Map == nil {
		return smd.StructField{}
	}
	field, _ := of.FindField(name)
	return field
}
