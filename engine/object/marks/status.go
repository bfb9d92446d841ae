package marks

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
)

// StatusPrefix begins the name of each ConfigMap in which an engine publishes its status.
const StatusPrefix = "windvane-status."

// IsStatus reports whether an object is such a ConfigMap, in the namespace of an engine.
func IsStatus(ref object.Ref, engineNamespace string) bool {
	return ref.Namespace == engineNamespace && ref.Cluster == "" && strings.HasPrefix(ref.Name, StatusPrefix) &&
		ref.Kind.GroupKind() == schema.GroupKind{Kind: "ConfigMap"}
}

// IsStatusManager reports whether a field manager is the StatusManager of some rule.
func IsStatusManager(manager string) bool {
	instanceAndRule, isOwn := strings.CutPrefix(manager, managerPrefix)
	return isOwn && strings.Contains(instanceAndRule, "/")
}
