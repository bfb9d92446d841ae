package pass

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// maxRepeats is how often a finalizer tries a request that no longer renders: its credentials may have expired.
const maxRepeats = 10

// doubt is a request that may have arrived, as it was sent. It is kept in memory alone. In a receipt, even
// encrypted, whoever can edit the object could put it back, and have it sent after the rule has ceased to allow it.
type doubt struct {
	call
	item, index any
	// secrets holds the values that the pass which rendered it had met. A later one may meet none of them.
	secrets map[string]origin
	repeats int
}

// in gives the request for a later pass to send.
func (d *doubt) in(p *pass) *call {
	c := d.call
	c.env = &env{p: p, item: d.item, index: d.index}
	for value, from := range d.secrets {
		p.secrets.learn(value, from)
	}
	return &c
}

// makes reports whether an action's requests make something of which only their answer tells.
func (p *pass) makes(action *rules.Action) bool {
	return action.HTTP != nil && action.HTTP.Method == http.MethodPost && action.HTTP.Save != nil && p.hook == nil && !p.dry
}

// mayHaveArrived reports whether a request is pending, and not known to have made nothing.
func (p *pass) mayHaveArrived(receipt marks.Receipt) bool {
	d, known := p.memory.recall().doubts[receipt.Pending]
	return receipt.Pending != "" && (d != nil || !known)
}

// deliver is send, with a memory of a request whose answer is lost.
func (p *pass) deliver(action *rules.Action, c *call, key string) (saved any, err error) {
	saved, err = p.send(action, c, key)
	if !p.makes(action) {
		return saved, err
	}
	earlier := p.memory.recall().doubts[key]
	if earlier != nil && refusedOutright(err) && (earlier.URL != c.URL || !bytes.Equal(earlier.Body, c.Body)) {
		// A service may refuse another request under a key that it knows.
		saved, err = p.send(action, earlier.in(p), key)
	}
	switch {
	case err == nil:
		delete(p.memory.recall().doubts, key)
	case earlier == nil && c.sent && !refusedOutright(err):
		p.secrets.index()
		d := &doubt{call: *c, item: c.env.item, index: c.env.index, secrets: p.secrets.known}
		d.env, d.first, d.sent = nil, false, false
		put(&p.memory.rare().doubts, key, d)
	case c.first:
		put(&p.memory.rare().doubts, key, nil)
	}
	return saved, err
}

// refusedOutright reports whether an attempt has made nothing, and another would not either.
func refusedOutright(err error) bool {
	stopped, ok := errors.AsType[*stop](err)
	return ok && stopped.reason == Failed && !stopped.retry.transient
}

// abandon warns of the requests that may have arrived, and that are no longer among those kept.
func (p *pass) abandon(action *rules.Action, receipts, kept []marks.Receipt) {
	if !p.makes(action) {
		return
	}
	for _, receipt := range receipts {
		if receipt.Pending == "" || slices.ContainsFunc(kept, func(r marks.Receipt) bool { return r.Digest == receipt.Digest }) {
			continue
		}
		if p.mayHaveArrived(receipt) {
			p.emitWarning("RequestAbandoned", fmt.Sprintf("rule %s has given up the POST of action %s with the Idempotency-Key %s, whose answer it never got; "+
				"if that made something, remove it yourself", p.rule.Name, action.Name, receipt.Pending))
		}
		delete(p.memory.recall().doubts, receipt.Pending)
	}
}

// abandonUnanswered follows the finalizer's actions, which have cleaned up only what was saved.
func (p *pass) abandonUnanswered() {
	for _, action := range p.rule.Actions {
		if p.read[action.Name] {
			p.abandon(action, p.receipts.Requests[action.Name], nil)
		}
	}
}

// completePending repeats the requests of an action that may or may not have arrived, whatever its when says now.
func (p *pass) completePending(action *rules.Action) error {
	if action.HTTP == nil || p.receipts == nil {
		return nil
	}
	list := p.receipts.Requests[action.Name]
	if !slices.ContainsFunc(list, func(r marks.Receipt) bool { return r.Pending != "" }) {
		return nil
	}
	unconditional := *action
	unconditional.When = nil
	// A request that does not render yet is waited for.
	s, err := p.expand(&unconditional)
	unknown := func(err error) {
		if isTransient(err) {
			s.add(err)
		}
	}
	unknown(err)
	var calls []*call
	for _, item := range s.items {
		c, err := p.renderCall(action, item)
		if unknown(err); err == nil {
			calls = append(calls, c)
		}
	}
	p.sendPending(s, calls, list)
	// One that no longer renders is repeated from memory.
	for _, receipt := range list {
		d := p.memory.recall().doubts[receipt.Pending]
		if d != nil && d.repeats < maxRepeats && !slices.ContainsFunc(calls, func(c *call) bool { return c.digest == receipt.Digest }) {
			c := d.in(p)
			if p.sendPending(s, []*call{c}, list); c.sent {
				d.repeats++
			}
		}
	}
	if err := p.saveOutcome(); err != nil {
		return err
	}
	// To try again would not mend a request that is refused outright.
	if reason, retry := classify(s.err()); !retry.transient && reason != Throttled {
		return nil
	}
	return prefix(action.Name, s.err())
}
