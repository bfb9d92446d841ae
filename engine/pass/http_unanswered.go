package pass

import (
	"bytes"
	"errors"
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

// unansweredCall is a POST that was sent but got no usable answer, so that it may have created a record in the service.
// It is kept so that it can be repeated even if the action no longer renders it.
//
// It is kept in memory only. If it were in a receipt, even encrypted, anyone who can edit the
// object could put an old receipt back, and have a request sent that the rule no longer allows.
type unansweredCall struct {
	call        call
	item, index any
	// secrets holds the Secret values that were known when the request was rendered, for a later pass to redact.
	secrets redact.Snapshot
	repeats int
}

// restore returns an unanswered request for this pass to send.
func (rq *requester) restore(u *unansweredCall) *call {
	c := u.call
	c.env = &env{eval: rq.eval, item: u.item, index: u.index}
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
	return receipt.Pending != "" && (u != nil || !known)
}

// sendAndRemember is send. If a request that creates a record fails, it remembers whether it may have arrived.
func (rq *requester) sendAndRemember(action *rules.Action, c *call, key string) (saved any, err error) {
	saved, err = rq.send(action, c, key)
	if !rq.createsRecords(action) {
		return saved, err
	}
	unanswered := &rq.State.requests.unanswered
	earlier := (*unanswered)[key]
	if earlier != nil && wasRefused(err) && (earlier.call.URL != c.URL || !bytes.Equal(earlier.call.Body, c.Body)) {
		// A service may refuse a known Idempotency-Key with another body. The original body gets the original answer.
		saved, err = rq.send(action, rq.restore(earlier), key)
	}
	switch {
	case err == nil:
		delete(*unanswered, key)
	case earlier == nil && c.sent && !wasRefused(err):
		lazymap.Put(unanswered, key, &unansweredCall{
			call:    call{Request: c.Request, host: c.host, digest: c.digest},
			item:    c.env.item,
			index:   c.env.index,
			secrets: rq.secrets.Snapshot(),
		})
	case c.first:
		lazymap.Put(unanswered, key, nil)
	}
	return saved, err
}

// wasRefused reports whether a request failed in a way that shows it had no effect, and that a repeat would have none.
func wasRefused(err error) bool {
	stop, ok := errors.AsType[*stopError](err)
	return ok && stop.reason == Failed && !stop.retry.Transient
}

// warnOfAbandoned warns of each request among some receipts that may have arrived, and is
// not among those that are kept.
func (rq *requester) warnOfAbandoned(action *rules.Action, receipts, kept []marks.Receipt) {
	if !rq.createsRecords(action) {
		return
	}
	for _, receipt := range receipts {
		sameRequest := func(r marks.Receipt) bool { return r.Digest == receipt.Digest }
		if receipt.Pending == "" || slices.ContainsFunc(kept, sameRequest) {
			continue
		}
		if rq.mayHaveArrived(receipt) {
			rq.warn("RequestAbandoned", fmt.Sprintf("rule %s has given up the POST of action %s with the Idempotency-Key %s, "+
				"whose answer it never got; if that made something, remove it yourself", rq.id, action.Name, receipt.Pending))
		}
		delete(rq.State.requests.unanswered, receipt.Pending)
	}
}

// repeatPending repeats the pending requests of an action in order to get their answers, even if its when is now false.
// It returns an error only if trying again might help.
func (rq *requester) repeatPending(action *rules.Action) error {
	if action.HTTP == nil || rq.receipts.receipts == nil {
		return nil
	}
	list := rq.receipts.receipts.Requests[action.Name]
	if !slices.ContainsFunc(list, func(r marks.Receipt) bool { return r.Pending != "" }) {
		return nil
	}
	run, calls := rq.renderAll(action)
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
	run, err := rq.eval.expand(action, nil)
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
