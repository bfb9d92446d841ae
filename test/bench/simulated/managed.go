package simulated

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// withManager returns managedFields in which the writer owns the fields of its request. An apply replaces the fields
// of its entry, and any other write adds to them.
func (s *store) withManager(managedFields any, w write, now string) []any {
	entry := map[string]any{
		"manager": w.manager, "operation": string(metav1.ManagedFieldsOperationUpdate), "time": now,
		"apiVersion": s.GroupVersion().String(), "fieldsType": "FieldsV1",
	}
	if w.verb == apply {
		entry["operation"] = string(metav1.ManagedFieldsOperationApply)
	}
	if w.toStatus {
		entry["subresource"] = "status"
	}
	owned := ownedBy(w.body)
	entries, _ := managedFields.([]any)
	entries = slices.DeleteFunc(entries, func(other any) bool {
		earlier := other.(map[string]any)
		same := earlier["manager"] == w.manager && earlier["operation"] == entry["operation"] &&
			earlier["subresource"] == entry["subresource"]
		if same && w.verb != apply {
			owned = merged(mapAt(earlier, "fieldsV1"), owned)
		}
		return same
	})
	entry["fieldsV1"] = owned
	return append(entries, entry)
}

// ownedBy returns the fieldsV1 of the body of a write.
//
// It stands in for apimachinery's managedfields, which alone takes longer than the engine does for a write. So it has
// no schemas, and knows by their names the lists and maps of the kinds that benchmarks write.
func ownedBy(body map[string]any) map[string]any {
	body = maps.Clone(body)
	metadata := maps.Clone(mapAt(body, "metadata"))
	for _, key := range []string{"name", "namespace", "uid", "resourceVersion", "creationTimestamp", "generation"} {
		delete(metadata, key)
	}
	body["metadata"] = metadata
	if len(metadata) == 0 {
		delete(body, "metadata")
	}
	delete(body, "apiVersion")
	delete(body, "kind")
	return fieldsOfMap(body)
}

func fieldsOfMap(object map[string]any) map[string]any {
	set := make(map[string]any, len(object))
	for key, value := range object {
		if value != nil {
			set["f:"+key] = fieldsOf(key, value)
		}
	}
	return set
}

func fieldsOf(key string, value any) (set map[string]any) {
	switch value := value.(type) {
	case map[string]any:
		if key != "selector" {
			return fieldsOfMap(value)
		}
	case []any:
		set = map[string]any{}
		for _, item := range value {
			addItem(set, key, item)
		}
	}
	return set
}

// addItem adds an item of a list to the list's fields, unless the list is atomic.
func addItem(set map[string]any, list string, item any) {
	fields, _ := item.(map[string]any)
	add := func(identity, owned map[string]any) {
		set["k:"+string(must(json.Marshal(identity, json.Deterministic(true))))] = owned
	}
	withFields := func() map[string]any {
		owned := fieldsOfMap(fields)
		owned["."] = map[string]any{}
		return owned
	}
	switch list {
	case "ownerReferences":
		add(map[string]any{"uid": fields["uid"]}, nil)
	case "containers", "env":
		add(map[string]any{"name": fields["name"]}, withFields())
	case "ports":
		identity := map[string]any{"protocol": "TCP"}
		for _, key := range []string{"port", "containerPort", "protocol"} {
			if fields[key] != nil {
				identity[key] = fields[key]
			}
		}
		add(identity, withFields())
	}
}
