package e2e

import (
	"encoding/json"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// restorer makes the requests by which a backup tool creates objects again: with new UIDs, and with no status and no
// owner references.
type restorer struct {
	// managedFields is true for a tool that patches the old managedFields back after each create, as Velero does.
	managedFields bool
	// age is how old the backup seems to be, by the times in those managedFields.
	age time.Duration
}

var (
	kubectlCreate = restorer{}
	velero        = restorer{managedFields: true, age: time.Hour}
)

func (r restorer) restore(h *harness.Test, backup ...objects.Object) (restored []objects.Object) {
	for _, saved := range backup {
		object := saved.DeepCopy()
		object.SetUID("")
		object.SetResourceVersion("")
		object.SetOwnerReferences(nil)
		object.SetManagedFields(nil)
		delete(object.Object, "status")
		resource, _, err := h.Client.Locate(refTo(saved))
		h.Must(err)
		object, err = resource.Create(h.Context(), object, metav1.CreateOptions{FieldManager: "restorer"})
		h.Must(err)
		if r.managedFields {
			entries := saved.GetManagedFields()
			for i := range entries {
				entries[i].Time = &metav1.Time{Time: entries[i].Time.Add(-r.age)}
			}
			text, err := json.Marshal(entries)
			h.Must(err)
			object = h.Patch(refTo(saved), "metadata: {managedFields: "+string(text)+"}")
		}
		restored = append(restored, object)
	}
	return restored
}

func refTo(object objects.Object) string {
	return object.GroupVersionKind().GroupKind().String() + "/" + object.GetNamespace() + "/" + object.GetName()
}

// lose removes objects without running their finalizers, as the loss of a cluster does.
func lose(h *harness.Test, lost ...objects.Object) {
	for _, object := range lost {
		if len(object.GetFinalizers()) > 0 {
			h.Patch(refTo(object), "metadata: {finalizers: null}")
		}
		h.DeleteWith(refTo(object), metav1.DeletePropagationBackground)
	}
}

func ledgerOf(h *harness.Test) []objects.Object {
	return h.List("Secret", "windvane.dev/ledger=$INSTANCE")
}

// awaitAge waits until an object that is created now has a creationTimestamp more than a second after a moment.
func awaitAge(h *harness.Test, moment time.Time) {
	h.Eventually("the clock to move on", func() error {
		if time.Since(moment.Truncate(time.Second)) < 2*time.Second {
			return errors.New("it has not yet")
		}
		return nil
	})
}
