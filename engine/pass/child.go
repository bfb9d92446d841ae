package pass

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/fields"
)

// keepChildren runs apply and create: it renders every item, and then writes what is not as rendered.
func (p *pass) keepChildren(s *step) {
	if p.current == nil || !p.finalizing && !p.current.Deleting.IsZero() {
		return // An earlier action has deleted the object.
	}
	var drafts []*draft
	var clusters []string
	s.each(func(e *env) error {
		d, err := p.draft(s.Action, e)
		if err == nil {
			drafts, clusters = append(drafts, d), append(clusters, d.ref.Cluster)
		}
		return err
	})
	if err := p.recordClusters(clusters...); err != nil {
		s.add(err)
		return
	}
	inv, children, tasks := p.stock(), []*child{}, []task(nil)
	for _, d := range drafts {
		c := inv.entry(d.ref)
		if c.rendered {
			s.unrendered = true
			s.add(fmt.Errorf("%s is rendered twice", d.ref))
			continue
		}
		c.rendered, children = true, append(children, c)
		tasks = append(tasks, task{d.ref, func() error { return p.keepChild(d, c) }})
	}
	before := len(p.changes)
	p.perform(tasks, &s.faults)
	for _, c := range children {
		if c.Object != nil {
			put(&inv.kept, c.UID, true)
		}
	}

	delete(p.outputs, s.Name)
	if len(p.changes) > before {
		p.outputChanged(s.Name)
	}
	if !s.unrendered && p.gapOf(s.Action) == nil || s.count == 0 {
		put(&inv.rendered, s.Name, children)
	}
	if inv.writeFailed = !s.unrendered && s.count > 0; !s.unrendered && s.ForEach != nil {
		put(&inv.complete, s.Name, true)
	}
}

// entry gives the child of a name, in the version that is asked for if a watch shows that.
func (inv *inventory) entry(ref object.Ref) *child {
	c := inv.children[ref.Unversioned()]
	if c == nil {
		c = &child{}
		put(&inv.children, ref.Unversioned(), c)
	}
	if i := slices.IndexFunc(c.versions, func(other *child) bool { return other.Kind == ref.Kind }); i >= 0 && !c.rendered {
		*c = *c.versions[i]
	}
	return c
}

func (p *pass) keepChild(d *draft, c *child) error {
	place := ChildScope{Cluster: d.ref.Cluster, Kind: d.ref.Kind}
	if _, err := p.await(func() (*object.Object, error) { return nil, p.world.Prepare(p.ctx, place, d.ref.Namespace) }); err != nil {
		return err
	}
	if err := p.ruleOutCascade(d, c); err != nil {
		return err
	}
	if c.Object == nil {
		if made, err := p.createOrFind(d, c); made || err != nil {
			return err
		}
	}
	effect, err := p.claim(d, c)
	if err != nil {
		return err
	}
	if !c.Deleting.IsZero() {
		return p.awaitEnd(c)
	}
	if c.signed && c.mark.Key != "" && d.mark.Key != "" && c.mark.Key != d.mark.Key {
		if d.update {
			return p.replace(d, c)
		}
		d.mark.Key = c.mark.Key
	}
	if !d.action.Child.Once && d.update {
		if err := p.update(d, c, effect); err != nil || c.Object == nil {
			return err
		}
	} else {
		d.mark.Manifest = c.mark.Manifest
	}
	if c.mine && c.mark == d.mark && c.Labels.Get(marks.InstanceLabel) == p.signer.Instance() && ownedByUID(c.Object, p.object.UID) == d.mark.Owned {
		return nil
	}
	return p.remark(c, d.mark, effect)
}

// awaitEnd waits for an object to be gone. No watch tells of that unless it is marked as this parent's child.
func (p *pass) awaitEnd(c *child) error {
	waiting := stopf(Waiting, "%s is being deleted", c.Ref)
	waiting.retry.wanted = !p.namesParent(c.mark.Claim) || c.Labels.Get(marks.InstanceLabel) != p.signer.Instance()
	return waiting
}

// ruleOutCascade confirms the parent before the repair of a child that has gone, or has lost its owner
// reference. That may be the garbage collector's work, seen before the parent's deletion is.
func (p *pass) ruleOutCascade(d *draft, c *child) error {
	vanished := c.Object == nil && d.mark.Owned && p.memory.recall().unmarked[d.ref.Unversioned()] != ""
	if vanished || c.Object != nil && c.mark.Owned && !ownedByUID(c.Object, c.mark.Parent.UID) {
		return p.confirm()
	}
	return nil
}

// createOrFind makes an absent child. If the name is in use, it reads that object instead.
func (p *pass) createOrFind(d *draft, c *child) (made bool, err error) {
	key := d.ref.Unversioned()
	// A watch that had not synced when the pass began says nothing of absence.
	unseen := slices.ContainsFunc(p.stock().gaps, func(gap UnsyncedScope) bool {
		return gap.ChildScope == ChildScope{Cluster: d.ref.Cluster, Kind: d.ref.Kind}
	})
	if !unseen && !p.memory.recall().taken[key] {
		if err := p.create(d, c); !apierrors.IsConflict(err) {
			return true, err
		}
	}
	found, err := p.get(d.ref, AsRule, "")
	if err != nil {
		return false, prefix(d.ref.String(), err)
	}
	if found == nil {
		delete(p.memory.recall().taken, key)
		return true, p.create(d, c)
	}
	*c = *p.asChild(found)
	c.rendered, c.mine = true, c.mine && p.namesParent(c.mark.Claim)
	return false, nil
}

func (p *pass) create(d *draft, c *child) error {
	err := p.apply(d, c, Created, Apply{CreateByPOST: d.isPlain()})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		p.wake(p.now.Add(maxBackoff))
		return nil
	}
	return err
}

// update applies the manifest to an existing child, unless that is settled.
func (p *pass) update(d *draft, c *child, effect Effect) error {
	own, _ := shareOf(c.Kind, c.Managed, p.childManager())
	if c.mine && c.mark == d.mark {
		if settled, err := p.settled(d, c, own.all); settled || err != nil {
			return err
		}
	}
	err := p.dropKeys(d, c, own.posted)
	if err == nil {
		request := Apply{UID: c.UID}
		// An owner reference must not come back on a child that has been orphaned since it was read.
		if !c.mine || effect == Adopted || d.mark.Owned {
			request.ResourceVersion = c.ResourceVersion
		}
		err = p.apply(d, c, effect, request)
	}
	if apierrors.IsInvalid(err) && d.action.Child.Recreate && c.mine {
		return p.replace(d, c)
	}
	return err
}

func (p *pass) apply(d *draft, c *child, effect Effect, request Apply) (err error) {
	place, what := p.hash(d.ref, ""), d.mark.Manifest+d.mark.Key
	if err := p.admitRepair(place, what, d.ref, d.manifest, p.childManager()); err != nil {
		return err
	}
	request.Ref, request.Manager, request.Reads = d.ref, p.childManager(), d.action.Child.Reads
	if p.targets {
		request.Reads = fields.All()
	}
	if request.Manifest, err = p.marked(d); err != nil {
		return err
	}
	before := c.Object
	after, err := p.write(Change{Effect: effect, Action: d.action.Name, Ref: d.ref}, before, func() (*object.Object, error) { return p.world.Apply(p.ctx, request) })
	if err != nil {
		return prefix(d.ref.String(), err)
	}
	*c = child{Object: after, mark: d.mark, signed: true, mine: true, rendered: true}
	if before != nil && before.ResourceVersion == after.ResourceVersion {
		put(&p.memory.past().futile, place, p.hashOwnership(d, c))
	} else {
		p.countRepair(place, what)
	}
	return nil
}

// replace deletes a child and makes it again, once the server has shown that it would take the new one.
func (p *pass) replace(d *draft, c *child) error {
	switch {
	case d.mark.Reclaim == marks.Keep:
		return fmt.Errorf("%s would have to be deleted and made again, but its reclaim is keep", d.ref)
	case !c.mine:
		return conflictf("%s was made anew by someone else, so it is not replaced", d.ref)
	}
	manifest, err := p.marked(d)
	if err != nil {
		return err
	}
	if err := p.admitWrite(); err != nil {
		return err
	}
	_, err = p.await(func() (*object.Object, error) {
		return p.world.Apply(p.ctx, Apply{Ref: d.ref, Manifest: manifest, Manager: p.childManager(), DryRun: true})
	})
	// The old child still counts against a quota, and the server tells that refusal from others by its words alone.
	if err != nil && (!apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "exceeded quota")) {
		return prefix(d.ref.String(), err)
	}
	remains, err := p.remove(Change{Effect: Replaced, Action: d.action.Name}, c.Object, false)
	if err != nil {
		return err
	}
	if c.Object = remains; remains != nil {
		return p.awaitEnd(c)
	}
	return p.create(d, c)
}

// remark writes a child's marks and owner reference, and nothing else.
func (p *pass) remark(c *child, mark marks.Child, effect Effect) error {
	live, err := p.get(c.Ref, AsRule, "")
	if err != nil {
		return prefix(c.String(), err)
	}
	if live == nil || live.ResourceVersion != c.ResourceVersion && !p.dry {
		return stalef("%s has changed", c.Ref)
	}
	metadata := map[string]any{"ownerReferences": fields.Path{"metadata", "ownerReferences"}.Get(live.Value())}
	if err := p.addMarks(metadata, c.Ref, mark); err != nil {
		return err
	}
	if _, owned := metadata["ownerReferences"]; !owned {
		metadata["ownerReferences"] = nil
	}
	request := Patch{Target: live, Body: map[string]any{"metadata": metadata}, Manager: p.childManager()}
	after, err := p.statePatch(Change{Effect: effect, Action: mark.Action}, request)
	if err == nil {
		*c = child{Object: after, mark: mark, signed: true, mine: true, rendered: c.rendered}
	}
	return err
}
