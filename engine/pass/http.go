package pass

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// requester runs http actions. Each distinct request has a receipt, which is written
// as pending before the request is sent. After a crash it is sent again with the same Idempotency-Key.
type requester struct {
	*passContext
	eval     *evaluator
	writer   *writer
	receipts *receiptStore
	// sent is true once the pass has sent a request, even a GET, whose answer can cause the next pass as a write can.
	sent bool
}

// requestState is the part of State that belongs to the requester.
type requestState struct {
	// fetched holds the receipts of GETs, by action. They are not stored on the object.
	fetched map[string][]marks.Receipt
	// notBefore holds, by action, the end of the pause that a Retry-After header asked for.
	notBefore map[string]time.Time
	// unanswered holds the requests with a key that got no answer, by Idempotency-Key.
	// A nil entry is a pending request that is known to have had no effect.
	unanswered map[string]*unansweredCall
}

// run records the requests of an action that have not been sent, sends them, and records their answers.
func (rq *requester) run(run *actionRun) {
	defer rq.useFirstUID()()
	var calls []*call
	run.each(func(e *env) error {
		c, err := rq.render(run.Action, e)
		if err == nil {
			calls = append(calls, c)
		}
		return err
	})
	if rq.interrupted(&run.errs) {
		return
	}
	byAction, stored, err := rq.receiptsFor(run.Action)
	if err != nil || run.incomplete && len(calls) == 0 {
		run.errs.add(err)
		return
	}
	if stored && len(calls) > 0 && !rq.signer.HasKey() && rq.keepStoredReceipts(run.Action, len(calls), *byAction) {
		return
	}
	before := (*byAction)[run.Name]
	list := rq.nextReceipts(run, *byAction, calls)
	setReceipts(byAction, run.Name, list)
	if stored {
		list = rq.fitOnObject(run, calls, before, list)
		setReceipts(byAction, run.Name, list)
		if err := rq.savePending(); err != nil {
			rq.receipts.receipts = nil // The rest of the pass must see the receipts that the object really has.
			run.errs.add(err)
			return
		}
	}
	rq.warnOfAbandoned(run.Action, before, list)
	rq.sendPending(run, calls, list)
	if slices.ContainsFunc(calls, func(c *call) bool { return c.noRoom }) {
		run.errs.add(errNoRoom)
		list = withoutRefusedRoom(list, calls)
		setReceipts(byAction, run.Name, list)
	}
	// Without forEach, a request that has succeeded takes the place of all earlier ones.
	if !run.Repeats() && len(list) > 1 && run.errs.count == 0 {
		last := list[len(list)-1:]
		setReceipts(byAction, run.Name, last)
		rq.warnOfAbandoned(run.Action, list, last)
	}
	if stored {
		run.errs.add(rq.receipts.saveAnswers())
	}
}

// savePending stores the receipts of requests that are about to be sent.
func (rq *requester) savePending() error {
	err := rq.receipts.save()
	if err == nil && rq.current == nil && rq.finalizerName != "" {
		return goneSinceRead(rq.Ref) // No finalizer would clean up after the requests.
	}
	return err
}

// receiptsFor returns the map that holds an action's receipts, and whether that is stored on the object.
func (rq *requester) receiptsFor(action *rules.Action) (byAction *map[string][]marks.Receipt, stored bool, _ error) {
	switch {
	case rq.hook != nil && slices.Contains(rq.rule.Hooks[rq.hook.Event], action):
		return &rq.hook.receipts, false, nil
	case action.HTTP.IsRead():
		return &rq.State.requests.fetched, false, nil
	}
	receipts, err := rq.receipts.load()
	if err != nil {
		return nil, false, err
	}
	return &receipts.Requests, true, nil
}

// nextReceipts returns the receipts that an action must have before its calls are sent: first what
// is still needed of the requests that it no longer renders, and then one receipt for each call.
func (rq *requester) nextReceipts(run *actionRun, byAction map[string][]marks.Receipt, calls []*call) []marks.Receipt {
	before := byAction[run.Name]
	if before == nil && len(calls) > 0 {
		before = rq.takeRenamedReceipts(byAction, calls[0])
	}
	known := map[string]marks.Receipt{}
	for _, receipt := range before {
		known[receipt.Digest] = receipt
	}
	var current []marks.Receipt
	rendered := map[string]bool{}
	for _, c := range calls {
		if rendered[c.digest] {
			continue
		}
		rendered[c.digest] = true
		if receipt, recorded := known[c.digest]; recorded {
			current = append(current, rq.nextAttempt(run.Action, receipt, c))
		} else {
			current = append(current, rq.newReceipt(run.Action, c))
		}
	}
	outdated := slices.DeleteFunc(slices.Clone(before), func(r marks.Receipt) bool { return rendered[r.Digest] })
	uncertain, outdated := run.splitUncertain(outdated)
	run.noteItems(current, calls)
	return slices.Concat(uncertain, rq.stillNeeded(run, outdated, current), current)
}

// stillNeeded returns what must be kept of the receipts of requests that an action no longer renders.
func (rq *requester) stillNeeded(run *actionRun, outdated, current []marks.Receipt) []marks.Receipt {
	if run.HTTP.IsRead() && run.Repeats() && len(current) > 0 {
		return nil
	}
	// A request that got no answer may have created something, so it stays pending for the finalizer to repeat.
	// Without forEach the finalizer sees only one saved value, so a newer request takes its place.
	finalizerSeesAll := run.Repeats() && rq.createsRecords(run.Action) && len(rq.finalizerActions()) > 0
	kept := onlySavedValues(outdated, func(r marks.Receipt) bool {
		return rq.mayHaveArrived(r) && run.HTTP.Save != nil && (len(current) == 0 || finalizerSeesAll)
	})
	return slices.DeleteFunc(kept, func(r marks.Receipt) bool {
		savedTheSame := func(c marks.Receipt) bool { return c.Pending == "" && jsonvalue.Equal(c.Saved.JSON, r.Saved.JSON) }
		return r.Pending == "" && slices.ContainsFunc(current, savedTheSame)
	})
}

// takeRenamedReceipts removes and returns the receipts of an action that the rule no longer has, if that action
// sent this very request. Renaming an action therefore repeats no request.
func (rq *requester) takeRenamedReceipts(byAction map[string][]marks.Receipt, c *call) []marks.Receipt {
	for name, list := range byAction {
		_, exists := rq.actions[name]
		if !exists && slices.ContainsFunc(list, func(r marks.Receipt) bool { return r.Digest == c.digest }) {
			delete(byAction, name)
			return list
		}
	}
	return nil
}

// sendPending sends the calls whose receipts are pending, and writes the answers into the list.
func (rq *requester) sendPending(run *actionRun, calls []*call, list []marks.Receipt) {
	pending := map[string]*marks.Receipt{}
	for i := range list {
		if list[i].Pending != "" {
			pending[list[i].Digest] = &list[i]
		}
	}
	room := rq.roomForAnswers(run.Action, len(pending))
	for i, c := range calls {
		receipt := pending[c.digest]
		if receipt == nil {
			continue
		}
		delete(pending, c.digest)
		if c.noRoom = !room.makeRoom(calls[i+1:], pending); c.noRoom {
			continue
		}
		before := *receipt
		saved, err := rq.sendAndRemember(run.Action, c, receipt)
		notSent := errors.Is(err, world.ErrNotSent)
		switch {
		case notSent && run.HTTP.Save != nil:
			unknown := &world.UnavailableError{Err: fmt.Errorf("actions.%s is unknown until its request is sent", run.Name)}
			lazymap.Put(&rq.eval.results, run.Name, actionValue{err: unknown})
		case err != nil && !notSent:
			run.noteFailedCall(c, calls, err)
		default:
			*receipt = marks.Receipt{Digest: receipt.Digest, Saved: marks.Value{JSON: saved}, Items: receipt.Items}
			rq.memory.KeepValue(saved)
			if run.HTTP.Save != nil {
				rq.eval.resultChanged(run.Name)
			}
		}
		room.take(before, receipt)
	}
}

// isStored reports whether an action's receipts are stored on the object.
func (rq *requester) isStored(action *rules.Action) bool {
	return rq.hook == nil && !action.HTTP.IsRead()
}

// savedValues returns what the requests of an action have saved. Unless item is empty, it returns only those that the
// item of the action's loop with this id has made.
func (rq *requester) savedValues(action *rules.Action, item string) (values []any, _ error) {
	byAction, _, err := rq.receiptsFor(action)
	if err != nil {
		return nil, err
	}
	for _, receipt := range (*byAction)[action.Name] {
		if receipt.Saved.JSON != nil && (item == "" || slices.Contains(receipt.Items, item)) {
			values = append(values, receipt.Saved.JSON)
		}
	}
	return values, nil
}
