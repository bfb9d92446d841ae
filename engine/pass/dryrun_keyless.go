package pass

import (
	"errors"
	"slices"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// Marks and receipts hold digests that are made with the instance's key, so a dry run without that key cannot tell
// whether what they stand for has changed. It reports each such question, and goes on as if the answer were no.

// These are the effects of a dry run without the key. The Detail of each says what may happen.
const (
	MayReplace Effect = "may replace"
	MayUpdate  Effect = "may update"
	MaySend    Effect = "may send"
)

// keepStoredDigests copies to the desired mark those digests of a child's mark that cannot be compared. The digest of
// the manifest is left to the world, which can compare the manifest with the whole child.
func (cw *childWriter) keepStoredDigests(d *desiredChild, c *child) error {
	note := func(effect Effect, detail string) {
		cw.note(Change{Effect: effect, Action: d.action.Name, Ref: d.ref, Detail: detail})
	}
	if d.mark.Key != "" && c.mark.Key != "" {
		d.mark.Key = c.mark.Key
		if d.update {
			note(MayReplace, "it is replaced if its key has changed")
		}
	}
	switch {
	case d.mark.Manifest == "" || c.mark.Manifest == "":
		return nil
	case !d.update:
		d.mark.Manifest = c.mark.Manifest
		if cw.options.Explain {
			note(MayUpdate, "if its manifest has changed, the update is withheld, because update is false")
		}
		return nil
	case !cw.manager.mayOwn(c, marks.InstanceLabel):
		d.mark.Manifest = c.mark.Manifest
		note(MayUpdate, "its managedFields were reset, so it loses what the rule does not set if its manifest has changed")
	}
	if d.mark.Managers == "" || c.mark.Managers == "" {
		return nil
	}
	d.mark.Managers = c.mark.Managers
	stored, err := cw.manager.readStored(c)
	if err != nil {
		return err
	}
	for _, entry := range stored.Managed {
		if entry.Subresource() != "status" && slices.Contains(d.action.Child.AdoptManagers, entry.Manager) {
			note(MayUpdate, "it loses the fields of "+entry.Manager+" if adopt.managers has changed")
		}
	}
	return nil
}

// keepStoredReceipts reports whether an action may have sent its requests before. If so, the pass must leave the
// receipts as they are, and later expressions see what those have saved.
func (rq *requester) keepStoredReceipts(action *rules.Action, calls int, byAction map[string][]marks.Receipt) bool {
	own := byAction[action.Name]
	mayBeRenamed := false
	for name := range byAction {
		_, exists := rq.actions[name]
		mayBeRenamed = mayBeRenamed || own == nil && !exists
	}
	sent, pending := 0, false
	for _, receipt := range own {
		if receipt.Digest != "" {
			sent++
			pending = pending || receipt.Pending != ""
		}
	}
	if !mayBeRenamed && sent == 0 {
		return false
	}
	rq.note(Change{Effect: MaySend, Action: action.Name, Ref: rq.Ref, Detail: "its request is sent if it has changed"})
	if action.HTTP.Save != nil && (pending || sent != calls) {
		unknown := &world.UnavailableError{Err: errors.New("what its request saves is unknown without the signing key")}
		rq.eval.setResult(action, nil, unknown)
	}
	return true
}

// runPastUnknownChildren takes the error that has ended a dry run, and returns the one to report. Whoever lacks the key
// may read no other Secret either. So a child that is a Secret, or is made from one, must not hide all later actions.
func (p *pass) runPastUnknownChildren(stop error) error {
	first, ran := p.actionRunner.stoppedAt, p.explainer.explanation.Actions
	if first == "" || !p.matched {
		return stop
	}
	err := stop
	// The rest of a group with forEach has run already.
	last := slices.Index(p.rule.Actions, ran[len(ran)-1].Action)
	for _, action := range p.rule.Actions[last+1:] {
		isChild := p.actions[p.actionRunner.stoppedAt].Child != nil
		if err != nil && (!isChild || !errors.As(err, new(*world.UnavailableError))) {
			break
		}
		err = p.recovering(func() error { return p.actionRunner.run(action) })
	}
	if reason, _ := classify(err); reason.IsFailure() && p.actionRunner.stoppedAt != first {
		return err
	}
	p.actionRunner.stoppedAt = first
	return stop
}
