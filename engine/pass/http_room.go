package pass

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

var errNoRoom = errors.New("the object's annotations have no room for more receipts, so no further request is sent: " +
	"the API server allows 256 KiB; save less, or spread the items over more objects")

// roomForAnswer returns the most bytes that the answer to one request of an action can add to the receipts.
func roomForAnswer(action *rules.Action) int {
	if action.HTTP.Save == nil {
		return 0
	}
	return maxSaved
}

// answerRoom counts down the bytes that the answers to an action's requests may add to the receipts.
type answerRoom struct {
	// free is what is left beyond the room for one answer.
	free    int
	limited bool
}

// roomForAnswers returns the room for an action's pending requests. A finalizer has no limit: it
// keeps in memory what does not fit, and after a restart repeats the requests under the same keys.
func (rq *requester) roomForAnswers(action *rules.Action, pending int) answerRoom {
	if pending == 0 || !rq.isStored(action) || rq.receipts.receipts.Phase != "" {
		return answerRoom{}
	}
	return answerRoom{free: rq.receipts.room() - roomForAnswer(action), limited: true}
}

// makeRoom reports whether there is room for one more answer.
// To find some, it gives up the pending receipts of later calls that have never been sent, last first.
func (r *answerRoom) makeRoom(later []*call, pending map[string]*marks.Receipt) bool {
	for i := len(later) - 1; i >= 0 && r.free < 0; i-- {
		if c := later[i]; c.first && pending[c.digest] != nil {
			c.noRoom = true
			r.free += sizeOf(*pending[c.digest])
			delete(pending, c.digest)
		}
	}
	return r.free >= 0
}

// take counts what an attempt has added to its receipt. A refusal is not noted if that would
// leave no room to try again.
func (r *answerRoom) take(before marks.Receipt, after *marks.Receipt) {
	if !r.limited {
		return
	}
	growth := sizeOf(*after) - sizeOf(before)
	if after.Pending != "" && growth > r.free {
		*after = before
		return
	}
	r.free -= growth
}

// sizeOf returns how many bytes a receipt takes in its list.
func sizeOf(receipt marks.Receipt) int {
	text, _ := json.Marshal(receipt) // Its saved value has been encoded before.
	return len(text) + len(",")
}

// fitOnObject returns an action's receipts without those of the new requests for which the object has no room.
// The list must already be among the object's receipts.
func (rq *requester) fitOnObject(run *actionRun, calls []*call, before, list []marks.Receipt) []marks.Receipt {
	isNew := map[string]*call{}
	for _, c := range calls {
		if c.first {
			isNew[c.digest] = c
		}
	}
	if len(isNew) == 0 {
		return list
	}
	room := rq.receipts.room()
	if rq.finalizing {
		if room < 0 {
			rq.deriveKeys(run.Action, isNew, list)
		}
		return list
	}
	for _, receipt := range slices.Backward(list) {
		if c := isNew[receipt.Digest]; c != nil && room < roomForAnswer(run.Action) {
			c.noRoom = true
			room += sizeOf(receipt)
		}
	}
	if !run.Repeats() && calls[0].noRoom {
		return before
	}
	return withoutRefusedRoom(list, calls)
}

// withoutRefusedRoom drops the receipts of the new requests that were not sent for lack of room.
func withoutRefusedRoom(list []marks.Receipt, calls []*call) []marks.Receipt {
	unsent := map[string]bool{}
	for _, c := range calls {
		if c.first && c.noRoom {
			unsent[c.digest] = true
		}
	}
	return slices.DeleteFunc(list, func(r marks.Receipt) bool { return unsent[r.Digest] })
}

// deriveKeys gives the new requests of a finalizer Idempotency-Keys that a restart would find again.
// Their receipts do not fit on the object, and a lack of room must not keep it from being deleted.
func (rq *requester) deriveKeys(action *rules.Action, isNew map[string]*call, list []marks.Receipt) {
	for i, receipt := range list {
		if c := isNew[receipt.Digest]; c != nil {
			// A list of strings always has a digest.
			list[i].Pending, _ = rq.signer.Digest(
				[]string{string(rq.parent.UID), rq.receipts.receipts.ID, action.Name, c.digest, c.content})
		}
	}
}
