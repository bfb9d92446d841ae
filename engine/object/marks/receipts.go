package marks

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Receipts is what one rule records on a parent about side effects that no watch can observe, such as HTTP requests. It
// lets the engine continue after a restart without repeating or forgetting them.
type Receipts struct {
	Instance string    `json:"instance"`
	Rule     string    `json:"rule"`
	UID      types.UID `json:"uid"`
	// On is the NameOf the object. With it, the receipts also apply to that object once a restore has changed its UID.
	On string `json:"on,omitempty"`
	// FirstUID is the UID that a restored object had when its first request was sent.
	FirstUID types.UID `json:"firstUid,omitempty"`
	// ID is the same in all versions of these receipts, until their object is finalized. See Finalized.
	ID string `json:"id,omitempty"`
	// Serial is higher in each version than in the one before.
	Serial int64 `json:"serial,omitzero"`
	// Requests holds one receipt for each distinct HTTP request, by the name of the action.
	Requests map[string][]Receipt `json:"requests,omitempty"`
	// Made holds one receipt for each child with once: true, oldest first.
	Made []Made `json:"made,omitempty"`
	// Clusters lists the remote clusters that may have children, and so must be reachable before the finalizer is
	// removed.
	Clusters []string `json:"clusters,omitempty"`
	Phase    Phase    `json:"phase,omitempty"`
	// Since is when finalizing began.
	Since time.Time `json:"since,omitzero"`
	// Writes counts how often these receipts were written to a Deployment. The API server increments a Deployment's
	// generation when its annotations change, so each of those writes raised it without a change to the spec.
	Writes int64 `json:"writes,omitzero"`
}

// Phase records how far the finalizing of a parent has progressed.
type Phase string

const (
	// Finalizing means that the finalizer's actions have started.
	Finalizing Phase = "finalizing"
	// Reclaiming means that those actions are done and will not run again, and that children are being cleaned up.
	Reclaiming Phase = "reclaiming"
)

// Receipt records one HTTP request of an action.
type Receipt struct {
	// Digest identifies the request. It is empty once the action no longer renders that request.
	Digest string `json:"digest,omitempty"`
	// Pending is the idempotency key of a request whose outcome is unknown. It is stored before the request is sent.
	Pending string `json:"pending,omitempty"`
	// Content identifies the URL and body of a pending request that has a key. It is empty if they have changed while
	// an attempt was in doubt.
	Content string `json:"content,omitempty"`
	// Refused identifies the attempt that the service refused, if no attempt with this idempotency key had an effect.
	Refused string `json:"refused,omitempty"`
	// Saved is what the action's save option extracted from the response.
	Saved Value `json:"saved,omitzero"`
	// Items identifies the items that have made the request, if the action is in a group with forEach.
	Items []string `json:"items,omitempty"`
}

// Empty reports whether there is nothing to store.
func (r Receipts) Empty() bool {
	return len(r.Requests) == 0 && len(r.Made) == 0 && len(r.Clusters) == 0 && r.Phase == ""
}

// ReceiptsAnnotation returns the key of the annotation that holds a rule's receipts. The key depends on the kind
// because some controllers copy annotations to the objects that they own, as a Deployment's does to ReplicaSets.
func ReceiptsAnnotation(instance, rule string, on object.Ref) string {
	return receiptsPrefix + shortHash(instance, rule, on.Kind.Group, on.Kind.Kind)
}

// SealReceipts returns the signed value for ReceiptsAnnotation, for the object with this UID.
func (s *Signer) SealReceipts(rule string, uid types.UID, receipts Receipts) (string, error) {
	receipts.Instance, receipts.Rule, receipts.UID = s.instance, rule, uid
	return seal(s, receiptsBinding(rule), receipts)
}

// ReadReceipts returns a rule's receipts on an object. They have another UID if they come from an earlier object of
// the same name. Receipts that were copied from any other object are ignored, and those that this instance did not
// sign are an error.
func (s *Signer) ReadReceipts(rule string, o *object.Object) (Receipts, error) {
	key := ReceiptsAnnotation(s.instance, rule, o.Ref)
	text, ok := o.Annotations.Lookup(key)
	if !ok {
		return Receipts{}, nil
	}
	var receipts Receipts
	stored, err := unseal(text, &receipts)
	if err != nil {
		return Receipts{}, fmt.Errorf("the receipts in annotation %s cannot be used: %w", key, err)
	}
	if !s.verifies(receiptsBinding(rule), stored) {
		return Receipts{}, fmt.Errorf(
			"the receipts in annotation %s do not verify: they were edited, or the ledger was lost", key)
	}
	if receipts.UID != o.UID && receipts.On != NameOf(o.Ref) {
		return Receipts{}, nil
	}
	return receipts, nil
}

// ReceiptInstances returns the instances that have receipts on an object for a rule of this name. It does not verify
// signatures.
func ReceiptInstances(rule string, o *object.Object) []string {
	var instances []string
	for _, annotation := range o.Annotations {
		if !strings.HasPrefix(annotation.Key, receiptsPrefix) {
			continue
		}
		var receipts Receipts
		if _, err := unseal(annotation.Value, &receipts); err == nil && receipts.Rule == rule && receipts.UID == o.UID {
			instances = append(instances, receipts.Instance)
		}
	}
	return instances
}

func receiptsBinding(rule string) string { return "receipts\x00" + rule }

// Made is the receipt of a child with once: true. It keeps the child from being made again after it has been deleted.
type Made struct {
	// ID is the MadeID of the child.
	ID string `json:"id"`
	// Action, Item and Key are those of the child's mark.
	Action string `json:"action"`
	Item   string `json:"item,omitempty"`
	Key    string `json:"key,omitempty"`
	// Namespace and Name are empty if they come from a Secret.
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	// Pending is true from before the child is created until it is known to have been.
	Pending bool `json:"pending,omitzero"`
	// Outcome is "ready" or "failed", whichever the child was last seen to be, or empty if neither.
	Outcome string `json:"outcome,omitempty"`
	// Past is true once the action has gone on to other children.
	Past bool `json:"past,omitzero"`
}

// MadeID identifies a child in the receipts of its parent.
func MadeID(child object.Ref) string {
	return shortHash(child.Cluster, child.Kind.Group, child.Kind.Kind, child.Namespace, child.Name)
}
