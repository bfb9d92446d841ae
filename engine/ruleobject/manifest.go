package ruleobject

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/yamlnode"
)

// manifest is what the engine reads of a Rule or a Library, apart from its text.
type manifest struct {
	metadata
	Kind   string
	Status Status
}

type metadata struct {
	Name            string     `json:"name"`
	Namespace       string     `json:"namespace"`
	UID             types.UID  `json:"uid"`
	ResourceVersion string     `json:"resourceVersion"`
	Generation      int64      `json:"generation"`
	Created         time.Time  `json:"creationTimestamp"`
	Deleting        *time.Time `json:"deletionTimestamp"`
	Labels          struct {
		Instance *string `json:"windvane.dev/rules"`
	} `json:"labels"`
	Annotations annotations `json:"annotations"`
}

// annotations holds the annotations that are part of a rule's text.
type annotations struct {
	Approve string `json:"windvane.dev/approve,omitempty"`
}

// decodeManifest matches keys by case, which encoding/json does not. The CRDs keep unknown keys, so an author could
// otherwise give an object another namespace under the key Metadata.
func decodeManifest(body []byte) (manifest, error) {
	var parts struct {
		Kind     string         `json:"kind"`
		Metadata metadata       `json:"metadata"`
		Status   jsontext.Value `json:"status"`
	}
	err := json.Unmarshal(body, &parts)
	m := manifest{Kind: parts.Kind, metadata: parts.Metadata}
	if json.Unmarshal(parts.Status, &m.Status) != nil {
		m.Status = Status{} // Someone else has written it, and the engine will replace it.
	}
	return m, err
}

// hasTextOf reports whether two versions of an object give the same file.
func (m *manifest) hasTextOf(other *manifest) bool {
	return m.UID == other.UID && m.Generation == other.Generation && m.Annotations == other.Annotations
}

// fileName returns the name of the file as which the object is loaded.
func (m *manifest) fileName() string {
	return strings.ToLower(m.Kind) + "/" + m.Namespace + "/" + m.Name
}

// declines returns why an instance does not serve the object, or "". The instance is given by namespace and name.
func (m *manifest) declines(namespace, instance string) string {
	chosen := m.Labels.Instance
	// Without the label, the first instance to write the status serves the object, so that no two act on it.
	taken := m.Status.Instance != "" && m.Status.Instance != instanceID(namespace, instance) &&
		m.Status.State != ledger.Removed
	switch {
	case m.Deleting != nil:
		return "the object is being deleted"
	case chosen != nil && *chosen != instance:
		return fmt.Sprintf("its label %s names the instance %q", rules.ConfigMapLabel, *chosen)
	case chosen == nil && taken:
		return fmt.Sprintf("the instance %s serves it; the label %s=%s would move it to this one",
			m.Status.Instance, rules.ConfigMapLabel, instance)
	}
	return ""
}

func instanceID(namespace, instance string) string { return namespace + "/" + instance }

// file converts the object's JSON to what its author wrote: without status, and without the metadata that the API
// server and tools have added. It keeps every other key, so that the compiler reports a misplaced one.
func (m *manifest) file(body []byte) (rules.File, error) {
	var document map[string]jsontext.Value
	if err := json.Unmarshal(body, &document); err != nil {
		return rules.File{}, err
	}
	delete(document, "status")
	// Strings that came from JSON always marshal.
	document["metadata"], _ = json.Marshal(struct {
		Name        string      `json:"name"`
		Namespace   string      `json:"namespace"`
		Annotations annotations `json:"annotations,omitzero"`
	}{m.Name, m.Namespace, m.Annotations})
	// Each error keeps a copy of its line, so the lines should be short. Indenting them would only add bytes.
	data, err := json.Marshal(document, json.Deterministic(true), jsontext.WithIndent(""))
	return rules.File{Name: m.fileName(), Data: yamlnode.EscapeJSON(data), Object: true}, err
}

// List returns the Rules and Libraries of the engine's own namespace that an instance serves. It returns none if the
// cluster does not have their CRDs.
func List(ctx context.Context, client *kube.Client, namespace, instance string) ([]rules.File, error) {
	return ListIn(ctx, client, namespace, namespace, instance)
}

// ListIn is List for the objects of any namespace, such as a tenant's.
func ListIn(ctx context.Context, client *kube.Client, in, namespace, instance string) (files []rules.File, _ error) {
	type list struct {
		Items []jsontext.Value `json:"items"`
	}
	for _, resource := range resources() {
		found, err := kube.Fetch[list](ctx, client, kube.Request{Resource: resource, Namespace: in})
		if err != nil && !kube.IsUnknownPath(err) {
			return nil, err
		}
		for _, body := range found.Items {
			m, err := decodeManifest(body)
			if err != nil {
				return nil, err
			}
			if m.declines(namespace, instance) != "" {
				continue
			}
			file, err := m.file(body)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	return files, nil
}

// InstancesServing returns the instances that the status of the Rules in a namespace names, sorted.
func InstancesServing(ctx context.Context, client *kube.Client, namespace string) ([]types.NamespacedName, error) {
	type list struct {
		Items []struct {
			Status Status `json:"status"`
		} `json:"items"`
	}
	found, err := kube.Fetch[list](ctx, client, kube.Request{Resource: resources()[0], Namespace: namespace})
	if err != nil && !kube.IsUnknownPath(err) {
		return nil, err
	}
	ids := sets.New[string]()
	for i := range found.Items {
		ids.Insert(found.Items[i].Status.Instance)
	}
	var instances []types.NamespacedName
	for _, id := range sets.List(ids) {
		if home, name, served := strings.Cut(id, "/"); served {
			instances = append(instances, types.NamespacedName{Namespace: home, Name: name})
		}
	}
	return instances, nil
}
