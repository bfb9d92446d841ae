package pass

import (
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

// passOnReceipts gives the receipts of an action that has moved into a group, or out of one, to the action that it has
// become. Its requests then count as sent, and what they saved can be read before it runs, also by a finalizer.
func (s *receiptStore) passOnReceipts(receipts *marks.Receipts) {
	fits := func(action *rules.Action) bool {
		hasRun := slices.Contains(s.rule.Actions, action) ||
			receipts.Phase != "" && slices.Contains(s.finalizerActions(), action)
		return action.HTTP != nil && !action.HTTP.IsRead() && hasRun && receipts.Requests[action.Name] == nil
	}
	var earlier map[*rules.Action][]string
	for name := range receipts.Requests {
		if successor := s.rule.Successor(name, fits); successor != nil {
			lazymap.Put(&earlier, successor, append(earlier[successor], name))
		}
	}
	if earlier == nil {
		return
	}
	receipts.Requests = maps.Clone(receipts.Requests) // The engine remembers the map as it was stored.
	for successor, names := range earlier {
		if len(names) == 1 {
			receipts.Requests[successor.Name] = receipts.Requests[names[0]]
			delete(receipts.Requests, names[0])
		}
	}
}

// noteItems records in the receipts of some calls which items of a loop have made them.
func (run *actionRun) noteItems(receipts []marks.Receipt, calls []*call) {
	ids := map[string][]string{}
	for _, c := range calls {
		if id := c.env.itemID(); id != "" {
			ids[c.digest] = append(ids[c.digest], id)
		}
	}
	for i, receipt := range receipts {
		items := ids[receipt.Digest]
		// A stopped item may share the request.
		for _, id := range receipt.Items {
			if run.loop != nil && run.loop.byID[id] != nil && run.loop.byID[id].isStopped() {
				items = append(items, id)
			}
		}
		slices.Sort(items)
		receipts[i].Items = slices.Compact(items)
	}
}

// splitUncertain divides the receipts of requests that a run has not rendered. The uncertain ones may be rendered
// again, because some item has failed or has not got this far.
func (run *actionRun) splitUncertain(receipts []marks.Receipt) (uncertain, outdated []marks.Receipt) {
	mayRender := func(id string) bool { return run.loop.byID[id] == nil || run.loop.byID[id].isStopped() }
	for _, receipt := range receipts {
		if run.incomplete && (run.loop == nil || receipt.Items == nil || slices.ContainsFunc(receipt.Items, mayRender)) {
			uncertain = append(uncertain, receipt)
		} else {
			outdated = append(outdated, receipt)
		}
	}
	return uncertain, outdated
}

// noteFailedCall adds the error of a request, and stops each item of a loop that has made it.
func (run *actionRun) noteFailedCall(failed *call, all []*call, err error) {
	run.errs.addKeepingTransient(run.blame(failed.env, err))
	if run.loop == nil {
		return
	}
	for _, c := range all {
		if c != failed && c.digest == failed.digest {
			run.stop(c.env, err)
		}
	}
}
