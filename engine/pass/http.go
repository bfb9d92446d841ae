package pass

import (
	"crypto/rand"
	"fmt"
	"slices"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// request runs http. It records every request that it is about to send, sends them, and records the answers.
func (p *pass) request(s *step) {
	var calls []*call
	s.each(func(e *env) error {
		c, err := p.renderCall(s.Action, e)
		if err == nil {
			calls = append(calls, c)
		}
		return err
	})
	all, stored, err := p.receiptsOf(s.Action)
	if err != nil || s.unrendered && len(calls) == 0 {
		s.add(err)
		return
	}
	before := (*all)[s.Name]
	list := p.planCalls(s, all, calls)
	if setReceipts(all, s.Name, list); stored {
		if err := p.saveReceipts(); err != nil {
			p.receipts = nil
			s.add(err)
			return
		}
	}
	p.abandon(s.Action, before, list)
	p.sendPending(s, calls, list)
	if s.ForEach == nil && len(list) > 1 && s.count == 0 {
		setReceipts(all, s.Name, list[len(list)-1:])
		p.abandon(s.Action, list, list[len(list)-1:])
	}
	if stored {
		s.add(p.saveOutcome())
	}
}

// receiptsOf gives where an action's receipts are kept, and whether that is on the object.
func (p *pass) receiptsOf(action *rules.Action) (all *map[string][]marks.Receipt, stored bool, err error) {
	switch {
	case p.hook != nil && slices.Contains(p.rule.Hooks[p.hook.event], action):
		return &p.hook.receipts, false, nil
	case action.HTTP.IsRead():
		return &p.memory.rare().fetched, false, nil
	}
	receipts, err := p.loadReceipts()
	if err != nil {
		return nil, false, err
	}
	return &receipts.Requests, true, nil
}

// planCalls gives an action's receipts with one for each call, in order, after those that it no longer renders.
func (p *pass) planCalls(s *step, all *map[string][]marks.Receipt, calls []*call) []marks.Receipt {
	before := (*all)[s.Name]
	if before == nil {
		before = p.renamedReceipts(all, calls)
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
		receipt, sent := known[c.digest]
		if !sent {
			receipt, c.first = marks.Receipt{Digest: c.digest, Pending: rand.Text()}, true
		}
		rendered[c.digest], current = true, append(current, receipt)
	}
	rest := slices.DeleteFunc(slices.Clone(before), func(r marks.Receipt) bool { return rendered[r.Digest] })
	switch {
	case s.unrendered:
	case s.HTTP.IsRead() && s.ForEach != nil && len(calls) > 0:
		rest = nil
	default:
		// A request whose answer would be saved may have made something, which a finalizer must learn of.
		// Without forEach, it can learn of only the last.
		listed := s.ForEach != nil && p.makes(s.Action) && len(p.finalizerActions()) > 0
		rest = retired(rest, func(r marks.Receipt) bool {
			return p.mayHaveArrived(r) && s.HTTP.Save != nil && (len(calls) == 0 || listed)
		})
		rest = slices.DeleteFunc(rest, func(r marks.Receipt) bool {
			return r.Pending == "" && slices.ContainsFunc(current, func(c marks.Receipt) bool { return c.Pending == "" && jsonvalue.Equal(c.Saved.JSON, r.Saved.JSON) })
		})
	}
	return append(rest, current...)
}

// retired gives receipts that no longer count as sent. Only their saved values remain.
func retired(list []marks.Receipt, spare func(marks.Receipt) bool) (rest []marks.Receipt) {
	for _, receipt := range list {
		if spare != nil && spare(receipt) {
			rest = append(rest, receipt)
		} else if receipt.Saved.JSON != nil {
			rest = append(rest, marks.Receipt{Saved: receipt.Saved})
		}
	}
	return rest
}

// renamedReceipts takes over those of an action that the rule no longer has, if it sent the same request.
func (p *pass) renamedReceipts(all *map[string][]marks.Receipt, calls []*call) []marks.Receipt {
	for name, list := range *all {
		if _, exists := p.actions[name]; exists || len(calls) == 0 {
			continue
		}
		if slices.ContainsFunc(list, func(r marks.Receipt) bool { return r.Digest == calls[0].digest }) {
			delete(*all, name)
			return list
		}
	}
	return nil
}

// sendPending sends the calls whose receipts are pending, and settles those in place.
func (p *pass) sendPending(s *step, calls []*call, list []marks.Receipt) {
	pending := map[string]*marks.Receipt{}
	for i := range list {
		if list[i].Pending != "" {
			pending[list[i].Digest] = &list[i]
		}
	}
	for _, c := range calls {
		receipt := pending[c.digest]
		if receipt == nil {
			continue
		}
		delete(pending, c.digest)
		saved, err := p.deliver(s.Action, c, receipt.Pending)
		switch {
		case err != nil:
			s.add(err)
		case p.dry && s.HTTP.Save != nil:
			unknown := &UnavailableError{Err: fmt.Errorf("actions.%s is unknown until its request is sent", s.Name)}
			put(&p.outputs, s.Name, output{err: unknown})
		default:
			if receipt.Pending, receipt.Saved.JSON = "", saved; s.HTTP.Save != nil {
				p.outputChanged(s.Name)
			}
		}
	}
}

// savedValues gives what an action has saved. A finalizer first gets the answers that a restart has cost.
func (p *pass) savedValues(action *rules.Action) ([]any, error) {
	all, _, err := p.receiptsOf(action)
	if err != nil {
		return nil, err
	}
	if p.finalizing && action.HTTP.Save != nil && slices.Contains(p.rule.Actions, action) {
		// The action's own expressions may read what it has saved.
		put(&p.outputs, action.Name, output{value: shape(action, savedIn((*all)[action.Name]))})
		if action.HTTP.IsRead() && (*all)[action.Name] == nil {
			err = p.runAction(action)
		} else {
			err = p.completePending(action)
		}
	}
	return savedIn((*all)[action.Name]), err
}

func savedIn(list []marks.Receipt) (values []any) {
	for _, receipt := range list {
		if receipt.Saved.JSON != nil {
			values = append(values, receipt.Saved.JSON)
		}
	}
	return values
}
