package openapi

import (
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (f jsonField) id() string { return f.owner.Name() + "." + f.name }

// required reports whether the Kubernetes API requires the field. By convention, such a field has no omitempty.
func (f jsonField) required() bool {
	return !strings.Contains(f.Tag.Get("json"), ",omit") && !slices.Contains(optionalFields, f.id())
}

// optionalFields lists the fields that have no omitempty, and that only a comment in their source marks as optional. A
// test compares it with those comments.
var optionalFields = []string{
	"AllocatedDeviceStatus.conditions", "AzureFilePersistentVolumeSource.secretNamespace", "CSINodeDriver.topologyKeys",
	"CapacityRequestPolicy.default", "ClusterRole.rules", "ContainerImage.names", "ControllerRevision.revision",
	"DaemonSetCondition.status", "DaemonSetCondition.type", "DeploymentCondition.status", "DeploymentCondition.type",
	"DeviceClaim.requests", "DeviceClass.spec", "EndpointSlice.endpoints", "EndpointSlice.ports",
	"Event.reportingComponent", "Event.reportingInstance", "FlowSchemaSpec.matchingPrecedence", "GRPCAction.service",
	"HorizontalPodAutoscalerStatus.currentMetrics", "IngressClassParametersReference.scope",
	"LimitedPriorityLevelConfiguration.nominalConcurrencyShares", "NetworkPolicySpec.podSelector",
	"NodeRuntimeHandler.name", "PodDisruptionBudgetStatus.currentHealthy", "PodDisruptionBudgetStatus.desiredHealthy",
	"PodDisruptionBudgetStatus.disruptionsAllowed", "PodDisruptionBudgetStatus.expectedPods",
	"PodFailurePolicyOnPodConditionsPattern.status", "PriorityClass.value", "ProjectedVolumeSource.sources",
	"QueuingConfiguration.handSize", "QueuingConfiguration.queueLengthLimit", "QueuingConfiguration.queues",
	"ReplicaSetCondition.status", "ReplicaSetCondition.type", "ResourceClaim.spec", "ResourceClaimSpec.devices",
	"ResourceClaimTemplate.spec", "ResourceClaimTemplateSpec.spec", "ResourcePolicyRule.namespaces", "Role.rules",
	"RoleRef.apiGroup", "StatefulSetCondition.status", "StatefulSetCondition.type", "StatefulSetOrdinals.start",
	"StatefulSetSpec.serviceName", "StatefulSetStatus.availableReplicas", "TokenRequest.spec",
	"TokenRequestSpec.audiences", "TokenRequestSpec.boundObjectRef", "TokenRequestSpec.expirationSeconds",
	"TokenRequestStatus.expirationTimestamp", "TokenRequestStatus.token", "TypedLocalObjectReference.apiGroup",
	"TypedObjectReference.apiGroup",
}

// mayBeZero lists the required fields whose zero value is valid. The API server cannot tell that from a missing value.
var mayBeZero = []string{
	"CSINodeSpec.drivers", "EvictionResponder.priority", "HTTPHeader.value", "ISCSIPersistentVolumeSource.lun",
	"ISCSIVolumeSource.lun", "LimitRangeSpec.limits", "PodFailurePolicy.rules", "ResourcePool.generation",
	"SleepAction.seconds", "Sysctl.value",
}

// MissingFields returns an error for each required field that an object of a built-in kind lacks. It leaves out
// metadata and status, and knows nothing of fields that are required only together with others.
func MissingFields(object runtime.Object) field.ErrorList {
	return missingIn(reflect.ValueOf(object), nil)
}

func missingIn(value reflect.Value, path *field.Path) (errs field.ErrorList) {
	switch value.Kind() {
	case reflect.Pointer:
		return missingIn(value.Elem(), path)
	case reflect.Slice:
		for i := range value.Len() {
			errs = append(errs, missingIn(value.Index(i), path.Index(i))...)
		}
	case reflect.Struct:
		for f := range jsonFields(value.Type()) {
			isStruct := f.Type.Kind() == reflect.Struct && f.Type != reflect.TypeFor[intstr.IntOrString]()
			switch inner := value.FieldByIndex(f.Index); {
			case f.Type == reflect.TypeFor[metav1.ObjectMeta](), isStruct && f.name == "status":
			case !isStruct && f.required() && isEmpty(inner) && !slices.Contains(mayBeZero, f.id()):
				errs = append(errs, field.Required(path.Child(f.name), ""))
			default:
				errs = append(errs, missingIn(inner, path.Child(f.name))...)
			}
		}
	default:
	}
	return errs
}

func isEmpty(value reflect.Value) bool {
	return value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
}
