package simulated

import (
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// record is one version of an object. It is made in one encoding, and gets each other when that is first asked for.
type record struct {
	kind    *kind
	name    types.NamespacedName
	version int64
	labels  labels.Set
	// selectable holds the values of the kind's selectable fields.
	selectable fields.Set
	deleted    bool
	// previous is the version before this one, or nil. replacedAt is the version after it, or zero.
	previous   *record
	replacedAt atomic.Int64

	mu                       sync.Mutex
	json, protobuf, metadata []byte
}

// message is a built-in type, with its generated protobuf code.
type message interface {
	runtime.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// existsAt reports whether the record is the object as a list at a version shows it.
func (r *record) existsAt(version int64) bool {
	replacedAt := r.replacedAt.Load()
	return !r.deleted && r.version <= version && (replacedAt == 0 || replacedAt > version)
}

// Has implements fields.Fields.
func (r *record) Has(field string) bool { return r.Get(field) != "" }

// Get implements fields.Fields.
func (r *record) Get(field string) string {
	switch field {
	case "metadata.name":
		return r.name.Name
	case "metadata.namespace":
		return r.name.Namespace
	}
	return r.selectable[field]
}

func (r *record) newMessage() message {
	return must(scheme.Scheme.New(r.kind.GroupVersionKind)).(message)
}

func (r *record) asJSON() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.json == nil {
		typed := r.newMessage()
		must(typed, typed.Unmarshal(r.protobuf))
		typed.GetObjectKind().SetGroupVersionKind(r.kind.GroupVersionKind)
		r.json = must(jsonv1.Marshal(typed))
	}
	return r.json
}

// asProtobuf is only for built-in kinds.
func (r *record) asProtobuf() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.protobuf == nil {
		typed := r.newMessage()
		r.protobuf = must(must(typed, json.Unmarshal(r.json, typed)).Marshal())
	}
	return r.protobuf
}

// asMetadata returns a PartialObjectMetadata in protobuf.
func (r *record) asMetadata() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.metadata == nil {
		var partial metav1.PartialObjectMetadata
		if r.protobuf != nil {
			must(&partial, partial.Unmarshal(r.protobuf))
		} else {
			must(&partial, json.Unmarshal(r.json, &partial))
		}
		r.metadata = must(partial.Marshal())
	}
	return r.metadata
}

func (r *record) asMap() (object map[string]any) {
	must(r, json.Unmarshal(r.asJSON(), &object))
	return object
}
