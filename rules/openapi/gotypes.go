package openapi

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
)

// Props is an OpenAPI schema as a CustomResourceDefinition holds it.
type Props = apiextensionsv1.JSONSchemaProps

// BuiltinType returns the schema with which a CustomResourceDefinition embeds a type of the Kubernetes API, such as
// core/v1.EnvVar. It returns false if there is no such type.
func BuiltinType(name string) (Props, bool) {
	t, ok := goTypes()[name]
	if !ok {
		return Props{}, false
	}
	props := propsOf(t, nil)
	// Only the type's own fields get descriptions. With all, a PodSpec would take much of the size that a CRD may have.
	for f := range jsonFields(t) {
		documented, ok := reflect.Zero(f.owner).Interface().(interface{ SwaggerDoc() map[string]string })
		if property, exists := props.Properties[f.name]; ok && exists {
			property.Description = documented.SwaggerDoc()[f.name]
			props.Properties[f.name] = property
		}
	}
	return props, true
}

// BuiltinTypes returns the sorted names that BuiltinType knows.
func BuiltinTypes() []string { return slices.Sorted(maps.Keys(goTypes())) }

// goTypes holds every struct that the built-in kinds are made of, by the end of its import path and its name.
var goTypes = sync.OnceValue(func() map[string]reflect.Type {
	all := map[string]reflect.Type{}
	var add func(t reflect.Type)
	add = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
			t = t.Elem()
		}
		group, version := path.Split(t.PkgPath())
		name := path.Base(group) + "/" + version + "." + t.Name()
		if t.Kind() != reflect.Struct || all[name] != nil || path.Base(group) == "pkg" || version[0] != 'v' {
			return
		}
		all[name] = t
		for f := range jsonFields(t) {
			add(f.Type)
		}
	}
	for kind := range builtins() {
		if t := scheme.Scheme.AllKnownTypes()[kind]; t != nil {
			add(t)
		}
	}
	return all
})

// AnyValue returns the schema that accepts every value.
func AnyValue() Props { return Props{XPreserveUnknownFields: new(true)} }

// AnyObject returns the schema that accepts every map.
func AnyObject() Props { return Props{Type: TypeObject, XPreserveUnknownFields: new(true)} }

// IntOrString returns the schema of a value such as a port, which is a number or a name.
func IntOrString() Props {
	return Props{XIntOrString: true, AnyOf: []Props{{Type: TypeInteger}, {Type: TypeString}}}
}

// Quantity returns the schema of a resource quantity, such as 500m or 2Gi.
func Quantity() Props {
	props := IntOrString()
	props.Pattern = `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$`
	return props
}

// ListOf returns the schema of a list.
func ListOf(items Props) Props {
	return Props{Type: TypeArray, Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &items}}
}

// MapOf returns the schema of a map with any keys.
func MapOf(values Props) Props {
	additional := &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values}
	return Props{Type: TypeObject, AdditionalProperties: additional}
}

// propsOf returns the schema of a Go type. within holds the structs that contain it: the schema of a CRD cannot be
// recursive, so a struct inside itself takes any fields.
func propsOf(t reflect.Type, within []reflect.Type) Props {
	if props, ok := customJSON(t); ok {
		return props
	}
	switch t.Kind() {
	case reflect.Pointer:
		return propsOf(t.Elem(), within)
	case reflect.Slice:
		return ListOf(propsOf(t.Elem(), within))
	case reflect.Map:
		return MapOf(propsOf(t.Elem(), within))
	case reflect.Int32, reflect.Int64:
		return Props{Type: TypeInteger, Format: t.Kind().String()}
	case reflect.Struct:
		if slices.Contains(within, t) {
			return AnyObject()
		}
		props := Props{Type: TypeObject, Properties: map[string]Props{}}
		for f := range jsonFields(t) {
			props.Properties[f.name] = propsOf(f.Type, append(within, t))
			if f.required() {
				props.Required = append(props.Required, f.name)
			}
		}
		return props
	default:
		if scalar, ok := scalarTypes[t.Kind()]; ok {
			return Props{Type: scalar}
		}
		return AnyValue()
	}
}

// customJSON returns the schema of a type whose JSON does not follow from its Go fields.
func customJSON(t reflect.Type) (Props, bool) {
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		return Quantity(), true
	case reflect.TypeFor[intstr.IntOrString]():
		return IntOrString(), true
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime]():
		return Props{Type: TypeString, Format: "date-time"}, true
	case reflect.TypeFor[metav1.Duration]():
		return Props{Type: TypeString}, true
	case reflect.TypeFor[[]byte]():
		return Props{Type: TypeString, Format: "byte"}, true
	case reflect.TypeFor[runtime.RawExtension](), reflect.TypeFor[metav1.FieldsV1]():
		return AnyObject(), true
	}
	return Props{}, false
}
