package fakecluster

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"windvane.dev/windvane/rules/openapi"
)

var (
	namespaceKind  = corev1.SchemeGroupVersion.WithKind("Namespace")
	podKind        = corev1.SchemeGroupVersion.WithKind("Pod")
	deploymentKind = appsv1.SchemeGroupVersion.WithKind("Deployment")

	builtinTypes = sync.OnceValue(func() managedfields.TypeConverter {
		return applyconfigurations.NewTypeConverter(scheme.Scheme)
	})
)

// Serves reports whether a Server serves a kind without a CRD. It serves the built-in kinds, except for alpha and beta
// versions of those that have reached v1.
func Serves(kind schema.GroupVersionKind) bool {
	_, _, known := openapi.Builtin(kind)
	_, _, stable := openapi.Builtin(kind.GroupKind().WithVersion("v1"))
	early := strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta")
	return known && kind.Group != "extensions" && (!early || !stable)
}

func builtinKind(gvk schema.GroupVersionKind) (*kind, error) {
	described, info, _ := openapi.Builtin(gvk)
	k := newKind(gvk, openapi.Kind{Schema: described, Info: info})
	_, hasSpec := described.Field("spec")
	k.hasGeneration = hasSpec && (gvk.Group != "" || gvk == podKind || gvk.Kind == "ReplicationController")
	if !scheme.Scheme.Recognizes(gvk) {
		return k, k.describe(nil, []string{gvk.Version})
	}
	k.format, k.types = builtin{gvk}, builtinTypes()
	switch gvk.Kind {
	case "Deployment", "ReplicaSet", "StatefulSet", "ReplicationController":
		k.replicas = &replicaPaths{Spec: "spec.replicas", Status: "status.replicas"}
	}
	return k, nil
}

// builtin is the format of a kind that has a Go type in client-go. The API server's defaulting and validation are not
// available as a library, so this imitates only the parts that rules commonly meet.
type builtin struct{ kind schema.GroupVersionKind }

// normalize round-trips an object through its Go type, as the API server does. The quantity 0.5 becomes 500m, and
// empty values are dropped.
func (b builtin) normalize(value *unstructured.Unstructured) error {
	typed, err := scheme.Scheme.New(b.kind)
	if err != nil {
		return err
	}
	data, err := json.Marshal(value.Object)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(data, typed, strictjson.DisallowUnknownFields)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	setDefaults(typed)
	value.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return err
}

func setDefaults(typed runtime.Object) {
	one := new(int32(1))
	switch o := typed.(type) {
	case *corev1.Namespace:
		if o.Labels == nil {
			o.Labels = map[string]string{}
		}
		o.Labels[corev1.LabelMetadataName] = o.Name
	case *corev1.Secret:
		o.Type = cmp.Or(o.Type, corev1.SecretTypeOpaque)
		if o.Data == nil {
			o.Data = map[string][]byte{}
		}
		for key, text := range o.StringData {
			o.Data[key] = []byte(text)
		}
		o.StringData = nil
	case *corev1.Service:
		o.Spec.Type = cmp.Or(o.Spec.Type, corev1.ServiceTypeClusterIP)
		for i := range o.Spec.Ports {
			port := &o.Spec.Ports[i]
			port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
			port.TargetPort = cmp.Or(port.TargetPort, intstr.FromInt32(port.Port))
		}
	case *appsv1.Deployment:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, one)
	case *appsv1.ReplicaSet:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, one)
	case *appsv1.StatefulSet:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, one)
	}
}

func (b builtin) resetStatus(value *unstructured.Unstructured) {
	status := map[string]any{}
	switch b.kind.Kind {
	case "Namespace":
		status["phase"] = "Active"
	case "Pod", "PersistentVolumeClaim", "PersistentVolume":
		status["phase"] = "Pending"
	}
	value.Object[statusField] = status
	// The object passed normalize before its status was replaced, so this cannot fail.
	_ = b.normalize(value)
}

func (builtin) validate(_, _ map[string]any) field.ErrorList { return nil }

func (b builtin) checkRequired(value map[string]any) field.ErrorList {
	// The kind has a Go type, and the value has been through normalize, so neither call can fail.
	typed, _ := scheme.Scheme.New(b.kind)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(value, typed)
	return openapi.MissingFields(typed)
}

func (b builtin) checkName(name string, prefix bool) []string {
	switch {
	case b.kind == namespaceKind, b.kind.Kind == "Service":
		return apivalidation.NameIsDNSLabel(name, prefix)
	case b.kind.Kind != "Event" && (b.kind.Group == "" || b.kind.Group == "apps" || b.kind.Group == "batch"):
		return apivalidation.NameIsDNSSubdomain(name, prefix)
	}
	return content.IsPathSegmentName(name)
}

func (b builtin) checkImmutable(old, next map[string]any) field.ErrorList {
	var errs field.ErrorList
	for _, path := range b.immutable(old) {
		if !reflect.DeepEqual(at(old, path), at(next, path)) {
			errs = append(errs, field.Invalid(field.NewPath(path), field.OmitValueType{},
				apivalidation.FieldImmutableErrorMsg))
		}
	}
	return errs
}

func (b builtin) immutable(old map[string]any) []string {
	var paths []string
	if old["immutable"] == true {
		paths = []string{"immutable", "data", "binaryData"}
	}
	switch b.kind.Kind {
	case "Secret":
		return append(paths, "type")
	case "Deployment", "ReplicaSet", "DaemonSet":
		return []string{"spec.selector"}
	case "StatefulSet":
		return []string{"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"}
	case "Job":
		const pod = "spec.template.spec."
		return []string{"spec.selector", pod + "containers", pod + "initContainers", pod + "volumes"}
	case "RoleBinding", "ClusterRoleBinding":
		return []string{"roleRef"}
	case "PersistentVolumeClaim":
		return []string{"spec.accessModes", "spec.selector"}
	}
	return paths
}
