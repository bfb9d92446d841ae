package pass

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

// maxRepeats is how often a finalizer repeats a request from memory. The credentials in it may have expired.
const maxRepeats = 10

// unansweredCall is a request that was sent but got no usable answer, so that it may have had its effect.
// It is kept so that it can be repeated even if the action no longer renders it.
//
// It is kept in memory only. If it were in a receipt, even encrypted, anyone who can edit the
// object could put an old receipt back, and have a request sent that the rule no longer allows.
type unansweredCall struct {
	call        call
	item, index any
	groupItem   *groupItem
	// secrets holds the Secret values that were known when the request was rendered, for a later pass to redact.
	secrets redact.Snapshot
	repeats int
	// hasRivals is true if an attempt with another URL or body may have arrived under the same Idempotency-Key.
	hasRivals bool
}

func (u *unansweredCall) differsFrom(c *call) bool {
	return u.call.URL != c.URL || !bytes.Equal(u.call.Body, c.Body)
}

// restore returns an unanswered request for this pass to send.
func (rq *requester) restore(u *unansweredCall) *call {
	c := u.call
	c.env = &env{eval: rq.eval, item: u.item, index: u.index, groupItem: u.groupItem}
	rq.secrets.Restore(u.secrets)
	return &c
}

// createsRecords reports whether an action's requests create something whose ID only their answer tells.
func (rq *requester) createsRecords(action *rules.Action) bool {
	return action.HTTP != nil && action.HTTP.Method == http.MethodPost && action.HTTP.Save != nil && rq.hook == nil
}

// mayHaveArrived reports whether a request is pending, and is not known to have had no effect.
func (rq *requester) mayHaveArrived(receipt marks.Receipt) bool {
	u, known := rq.State.requests.unanswered[receipt.Pending]
	return receipt.Pending != "" && receipt.Refused == "" && (u != nil || !known)
}

// sendAndRemember is send for the request of a pending receipt. If it fails, it notes whether it may have arrived.
func (rq *requester) sendAndRemember(action *rules.Action, c *call, receipt *marks.Receipt) (any, error) {
	key, unanswered := receipt.Pending, &rq.State.requests.unanswered
	inDoubt := !c.first && rq.mayHaveArrived(*receipt)
	saved, err := rq.send(action, c, key)
	earlier := (*unanswered)[key]
	switch {
	case !rq.isStored(action):
	case err == nil:
		delete(*unanswered, key)
	case !c.sent:
		if c.first {
			lazymap.Put(unanswered, key, nil)
		}
	case !hadNoEffect(err):
		rq.noteUnanswered(action, c, receipt, inDoubt)
	case !inDoubt:
		rq.noteRefusal(c, receipt)
	case earlier != nil && earlier.differsFrom(c) && wasRefused(err):
		// A service may refuse a known Idempotency-Key with another body. The original body gets the original answer.
		return rq.sendAndRemember(action, rq.restore(earlier), receipt)
	case wasInvalid(err) && isOnlyAttempt(c, *receipt, earlier):
		// A service that ignores the key may be refusing a duplicate, so the user is told all the same.
		rq.warnOfAbandoned(action, []marks.Receipt{*receipt}, nil)
		rq.noteRefusal(c, receipt)
	}
	return saved, err
}

// isOnlyAttempt reports whether all attempts that may have arrived under a receipt's key had the content of a call.
func isOnlyAttempt(c *call, receipt marks.Receipt, earlier *unansweredCall) bool {
	if earlier != nil {
		return !earlier.hasRivals
	}
	return receipt.Content == c.content
}

// noteRefusal notes that no attempt under a receipt's Idempotency-Key has had an effect.
func (rq *requester) noteRefusal(c *call, receipt *marks.Receipt) {
	receipt.Refused = rq.attemptDigest(c)
	delete(rq.State.requests.unanswered, receipt.Pending)
}

// noteUnanswered notes that an attempt may have arrived. wasInDoubt says whether an earlier one may have too.
func (rq *requester) noteUnanswered(action *rules.Action, c *call, receipt *marks.Receipt, wasInDoubt bool) {
	receipt.Refused = ""
	unanswered := &rq.State.requests.unanswered
	switch earlier := (*unanswered)[receipt.Pending]; {
	case earlier != nil:
		earlier.hasRivals = earlier.hasRivals || earlier.differsFrom(c)
	case action.HTTP.Key == nil:
		delete(*unanswered, receipt.Pending) // Without a key, the request cannot change while it keeps its receipt.
	default:
		lazymap.Put(unanswered, receipt.Pending, &unansweredCall{
			call:      call{Call: c.Call, digest: c.digest, content: c.content},
			item:      c.env.item,
			index:     c.env.index,
			groupItem: c.env.groupItem,
			secrets:   rq.secrets.Snapshot(),
			hasRivals: wasInDoubt && receipt.Content != c.content,
		})
	}
}

// warnOfAbandoned forgets each pending request among some receipts that is not among those that are kept.
// It warns of one that may have created a record.
func (rq *requester) warnOfAbandoned(action *rules.Action, receipts, kept []marks.Receipt) {
	stillPending := map[string]bool{}
	for _, receipt := range kept {
		stillPending[receipt.Pending] = true
	}
	for _, receipt := range receipts {
		if receipt.Pending == "" || stillPending[receipt.Pending] {
			continue
		}
		if rq.createsRecords(action) && rq.mayHaveArrived(receipt) {
			rq.warn("RequestAbandoned", fmt.Sprintf("rule %s has given up the POST of action %s with the Idempotency-Key %s, "+
				"whose answer it never got; if that made something, remove it yourself", rq.id, action.Name, receipt.Pending))
		}
		delete(rq.State.requests.unanswered, receipt.Pending)
	}
}

// repeatPending repeats the requests of an action that may have arrived, in order to get their answers, even if its
// when is now false. It returns an error only if trying again might help.
func (rq *requester) repeatPending(action *rules.Action) error {
	if action.HTTP == nil || rq.receipts.receipts == nil {
		return nil
	}
	list := rq.receipts.receipts.Requests[action.Name]
	inDoubt := map[string]bool{}
	for _, receipt := range list {
		if rq.mayHaveArrived(receipt) {
			inDoubt[receipt.Digest] = true
		}
	}
	if len(inDoubt) == 0 {
		return nil
	}
	defer rq.useFirstUID()()
	run, calls := rq.renderAll(action)
	calls = slices.DeleteFunc(calls, func(c *call) bool { return !inDoubt[c.digest] })
	rq.sendPending(run, calls, list)
	// A request that no longer renders is repeated from memory.
	for _, receipt := range list {
		u := rq.State.requests.unanswered[receipt.Pending]
		rendered := slices.ContainsFunc(calls, func(c *call) bool { return c.digest == receipt.Digest })
		if u == nil || u.repeats >= maxRepeats || rendered {
			continue
		}
		c := rq.restore(u)
		rq.sendPending(run, []*call{c}, list)
		if c.sent {
			u.repeats++
		}
	}
	if err := rq.receipts.saveAnswers(); err != nil {
		return err
	}
	if reason, retry := classify(run.errs.err()); !retry.Transient && reason != Throttled {
		return nil
	}
	return prefix(action.Name, run.errs.err())
}

// renderAll renders the requests of every item of an action, ignoring the action's when condition.
// It records transient errors in run.errs, since a later pass may render the request, and discards other errors.
func (rq *requester) renderAll(action *rules.Action) (run *actionRun, calls []*call) {
	run, err := rq.eval.expandWith(action, expansion{state: &groupState{}})
	if isTransient(err) {
		run.errs.add(err)
	}
	for _, item := range run.items {
		if c, err := rq.render(action, item); err == nil {
			calls = append(calls, c)
		} else if isTransient(err) {
			run.errs.add(err)
		}
	}
	return run, calls
}
