package marks

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

// Receipts is what one rule keeps on a watched object about its effects outside it.
type Receipts struct {
	Instance string    `json:"instance"`
	Rule     string    `json:"rule"`
	UID      types.UID `json:"uid"`
	// Requests holds, by action, one receipt for each distinct request.
	Requests map[string][]Receipt `json:"requests,omitempty"`
	// Clusters lists the remote clusters that must answer before the finalizer comes off.
	Clusters []string `json:"clusters,omitempty"`
	Phase    Phase    `json:"phase,omitempty"`
	// Since is when finalizing began.
	Since time.Time `json:"since,omitzero"`
	// Writes counts the writes of these receipts to a Deployment, each of which raised its generation.
	Writes int64 `json:"writes,omitzero"`
}

// Phase is how far finalizing has come.
type Phase string

// The phases. Once Reclaiming, the finalizer's actions are done and do not run again.
const (
	Finalizing Phase = "finalizing"
	Reclaiming Phase = "reclaiming"
)

// Receipt is one request of an action.
type Receipt struct {
	// Digest is that of the request. It is empty once the action no longer renders it.
	Digest string `json:"digest,omitempty"`
	// Pending is the idempotency key of a request that may or may not have arrived.
	Pending string `json:"pending,omitempty"`
	Saved   Value  `json:"saved,omitzero"`
}

// Empty reports whether there is nothing to store.
func (r Receipts) Empty() bool {
	return len(r.Requests) == 0 && len(r.Clusters) == 0 && r.Phase == ""
}

// ReceiptsAnnotation names the annotation that holds a rule's receipts. The kind
// is part of it, because controllers copy annotations to the objects they own.
func ReceiptsAnnotation(instance, rule string, on object.Ref) string {
	return receiptsPrefix + shortHash(instance, rule, on.Kind.Group, on.Kind.Kind)
}

// SealReceipts gives the annotation that carries a rule's receipts for one object.
func (s *Signer) SealReceipts(rule string, uid types.UID, receipts Receipts) (string, error) {
	receipts.Instance, receipts.Rule, receipts.UID = s.instance, rule, uid
	return seal(s, receiptsBinding(rule), receipts)
}

// ReadReceipts gives a rule's receipts on an object. Those of another object
// count as none; ones that this instance did not sign are an error.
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
		return Receipts{}, fmt.Errorf("the receipts in annotation %s do not verify: they were edited, or the ledger was lost", key)
	}
	if receipts.UID != o.UID {
		return Receipts{}, nil
	}
	return receipts, nil
}

// ReceiptInstances lists the instances whose rule of this name claims receipts on an object.
func ReceiptInstances(rule string, o *object.Object) []string {
	var instances []string
	for key, text := range o.Annotations.Map() {
		if !strings.HasPrefix(key, receiptsPrefix) {
			continue
		}
		var receipts Receipts
		if _, err := unseal(text, &receipts); err == nil && receipts.Rule == rule && receipts.UID == o.UID {
			instances = append(instances, receipts.Instance)
		}
	}
	return instances
}

func receiptsBinding(rule string) string { return "receipts\x00" + rule }
