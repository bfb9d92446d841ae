package marks

import (
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
)

const (
	// idLength gives an ID 72 bits.
	idLength = 12
	// maxFinalized keeps the list within 64 KiB.
	maxFinalized = 5000
)

// ReceiptsID returns the ID for receipts that are first written to this version of an object.
func (s *Signer) ReceiptsID(rule string, o *object.Object) string {
	return s.sign("id", []byte(rule+"\x00"+string(o.UID)+"\x00"+o.ResourceVersion))[:idLength]
}

// Finalized lists the IDs of the receipts whose requests a rule has cleaned up, oldest first and separated by spaces.
// It tells an object that was deleted and applied again from one that was restored.
type Finalized string

// Has reports whether an ID is in the list.
func (f Finalized) Has(id string) bool { return id != "" && strings.Contains(string(f), id) }

// IDs returns the items of the list.
func (f Finalized) IDs() []string { return strings.Fields(string(f)) }

// With returns the list with some IDs added. If it gets too long, the oldest are dropped.
func (f Finalized) With(ids ...string) Finalized {
	added := slices.DeleteFunc(slices.Clone(ids), f.Has)
	if len(added) == 0 {
		return f
	}
	all := append(f.IDs(), added...)
	return Finalized(strings.Join(all[max(len(all)-maxFinalized, 0):], " "))
}
