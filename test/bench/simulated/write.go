package simulated

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
)

type verb int

const (
	create verb = iota
	update
	patch
	apply
	remove
	// put creates an object or patches it, status included. Only the benchmark itself uses it.
	put
)

// write is one request that changes an object.
type write struct {
	verb     verb
	name     types.NamespacedName
	manager  string
	toStatus bool
	body     map[string]any
}

func verbOf(r *http.Request) (verb, error) {
	switch contentType := types.PatchType(r.Header.Get("Content-Type")); {
	case r.URL.Query().Has("dryRun"):
		return 0, errors.New("the simulated server has no dry runs")
	case r.Method == http.MethodPost:
		return create, nil
	case r.Method == http.MethodPut:
		return update, nil
	case r.Method == http.MethodDelete:
		return remove, nil
	case contentType == types.MergePatchType:
		return patch, nil
	case contentType == types.ApplyYAMLPatchType:
		return apply, nil
	default:
		return 0, fmt.Errorf("the simulated server has no patches of type %s", contentType)
	}
}

func (s *store) serveWrite(w http.ResponseWriter, r *http.Request) (err error) {
	request := write{
		name:     nameIn(r),
		manager:  cmp.Or(r.URL.Query().Get("fieldManager"), r.UserAgent()),
		toStatus: strings.HasSuffix(r.Pattern, "/status"),
	}
	if request.verb, err = verbOf(r); err != nil {
		return err
	}
	if r.ContentLength != 0 {
		if err := json.UnmarshalRead(r.Body, &request.body); err != nil {
			return err
		}
	}
	if request.verb == create {
		request.name.Name = textAt(request.body, "metadata", "name")
	}
	s.mu.Lock()
	s.writes[request.name.Namespace]++
	s.mu.Unlock()
	written, err := s.write(request)
	if err != nil {
		return err
	}
	code := http.StatusOK
	if written.previous == nil {
		code = http.StatusCreated
	}
	respond(w, code, written.asJSON())
	return nil
}

func (s *store) write(w write) (*record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var stored map[string]any
	if latest := s.latest[w.name]; latest != nil {
		stored = latest.asMap()
	}
	if err := s.checkPreconditions(w, stored); err != nil {
		return nil, err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	object := s.changed(w, stored, now)
	metadata := mapAt(object, "metadata")
	if stored == nil {
		metadata["name"], metadata["uid"], metadata["creationTimestamp"] = w.name.Name, string(uuid.NewUUID()), now
		if !s.clusterScoped {
			metadata["namespace"] = w.name.Namespace
		}
	}
	if !reflect.DeepEqual(stored["spec"], object["spec"]) {
		generation, _ := metadata["generation"].(float64)
		metadata["generation"] = generation + 1
	}
	r := s.newRecord(w.name, object)
	s.commit(r)
	return r, nil
}

func (s *store) checkPreconditions(w write, stored map[string]any) error {
	wanted := mapAt(w.body, "metadata")
	if w.verb == remove {
		wanted = mapAt(w.body, "preconditions")
	}
	conflict := func(key string) error {
		return apierrors.NewConflict(s.groupResource(), w.name.Name, errors.New("the object has another "+key))
	}
	switch {
	case stored != nil && w.verb == create:
		return apierrors.NewAlreadyExists(s.groupResource(), w.name.Name)
	case stored == nil && (w.verb == update || w.verb == patch || w.verb == remove):
		return apierrors.NewNotFound(s.groupResource(), w.name.Name)
	case wanted["uid"] != nil && wanted["uid"] != textAt(stored, "metadata", "uid"):
		return conflict("uid")
	case stored != nil && wanted["resourceVersion"] != nil &&
		wanted["resourceVersion"] != textAt(stored, "metadata", "resourceVersion"):
		return conflict("resourceVersion")
	}
	return nil
}

// changed returns the object that a write makes of the stored one, which may be nil.
func (s *store) changed(w write, stored map[string]any, now string) map[string]any {
	if w.verb == remove {
		return merged(stored, map[string]any{"metadata": map[string]any{"deletionTimestamp": now}})
	}
	if s.hasStatus && w.verb != put {
		maps.DeleteFunc(w.body, func(key string, _ any) bool {
			return key != "apiVersion" && key != "kind" && (key == "status") != w.toStatus
		})
	}
	base := stored
	if w.verb == update {
		base = nil
	}
	object := merged(base, w.body)
	// A write that sets managedFields replaces them.
	if metadata := mapAt(object, "metadata"); mapAt(w.body, "metadata")["managedFields"] == nil {
		metadata["managedFields"] = s.withManager(mapAt(stored, "metadata")["managedFields"], w, now)
	}
	return object
}

// newRecord gives an object the next resourceVersion. The caller holds the lock.
func (s *store) newRecord(name types.NamespacedName, object map[string]any) *record {
	metadata := mapAt(object, "metadata")
	finalizers, _ := metadata["finalizers"].([]any)
	r := &record{
		kind: &s.kind, name: name, version: s.version.Add(1),
		deleted: metadata["deletionTimestamp"] != nil && len(finalizers) == 0,
	}
	metadata["resourceVersion"] = strconv.FormatInt(r.version, 10)
	r.labels, _, _ = unstructured.NestedStringMap(metadata, "labels")
	if s.selectable != nil {
		r.selectable = fields.Set{}
	}
	for _, field := range s.selectable {
		r.selectable[field] = textAt(object, strings.Split(field, ".")...)
	}
	r.json = must(json.Marshal(object, json.Deterministic(true)))
	return r
}

// merged applies a JSON merge patch to a copy of an object. The result shares the maps that the patch does not name.
func merged(object, patch map[string]any) map[string]any {
	result := make(map[string]any, len(object)+len(patch))
	maps.Copy(result, object)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, key)
		case map[string]any:
			result[key] = merged(mapAt(object, key), value)
		default:
			result[key] = value
		}
	}
	return result
}

func mapAt(object map[string]any, key string) map[string]any {
	found, _ := object[key].(map[string]any)
	return found
}

func textAt(object map[string]any, path ...string) string {
	found, _, _ := unstructured.NestedString(object, path...)
	return found
}
