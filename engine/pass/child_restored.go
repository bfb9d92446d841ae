package pass

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
)

// A restore from a backup creates a child again with its mark, which still verifies. The parent, or whatever makes the
// rule render the child, may follow much later. So the engine deletes no restored child that it has not taken back.

// The API server stamps managedFields before it runs mutating webhooks, and sets creationTimestamp after them. An
// object that the engine has created can therefore look a little younger than the engine's write.
const (
	// usualCreateTime allows for both timestamps being cut to whole seconds.
	usualCreateTime = time.Second
	// longestCreateTime is more than the API server allows for any create.
	longestCreateTime = time.Minute
)

// restoreState is the part of State that tells restored children from those that the engine has created.
type restoreState struct {
	// reported has an entry for each restored child that has not been taken back. It is true once users have been told.
	reported map[types.UID]bool
	// earlierParent is the UID of the object that had the parent's name when the engine made an earlier pass.
	earlierParent types.UID
}

// NoteCopy records that someone else has created a child. A restore tool may go on to put back the child's
// managedFields, and so remove the evidence.
func (s *State) NoteCopy(child types.UID) {
	lazymap.Put(&s.restored.reported, child, s.restored.reported[child])
}

// HasRestoredChildren reports whether restored children are waiting to be taken back.
func (s *State) HasRestoredChildren() bool { return len(s.restored.reported) > 0 }

// WroteMark reports whether the engine is a field manager of an object's mark. Whoever creates an object becomes the
// only manager of all its fields, so this is false for a copy that has just been created.
func (id *identity) WroteMark(o *object.Object) bool {
	return slices.ContainsFunc(o.Managed, id.isOwnMarkEntry)
}

// isOwnMarkEntry reports whether an entry of managedFields stands for the engine's write of a mark.
// The API server moves fields to an anonymous entry after a reset of managedFields, or to limit their size.
func (id *identity) isOwnMarkEntry(entry object.Ownership) bool {
	isOwn := entry.Manager == id.childManager() || object.IsAnonymousManager(entry.Manager)
	return isOwn && strings.Contains(entry.Fields, `"f:`+marks.ChildAnnotation+`"`)
}

// isRestored reports whether a child with a valid mark may have been cut off from its parent by a restore.
func (inv *inventory) isRestored(c *child) bool {
	state, parent := inv.State, c.mark.Parent.UID
	// If the engine has seen the child's parent, that parent is not one which a restore has yet to bring back.
	sawParent := inv.isParentUID(parent) || parent == state.uid || parent == state.restored.earlierParent
	switch {
	case !sawParent && c.Cluster != "" && inv.ageAt(inv.signer.LedgerCreated, c.Object) > usualCreateTime:
		// The child is older than the ledger that signed it, so the engine's own cluster has been restored.
		return true
	case c.mark.UID != "":
		return c.mark.UID != c.UID
	}
	_, seenAsCopy := state.restored.reported[c.UID]
	age := inv.ageAt(c.Created, c.Object)
	return seenAsCopy || !inv.WroteMark(c.Object) || age > longestCreateTime || age > usualCreateTime && !sawParent
}

// ageAt returns how long before a moment the engine last wrote a child's mark, or zero if that is not known.
func (id *identity) ageAt(moment object.Timestamp, o *object.Object) time.Duration {
	var written object.Timestamp
	for _, entry := range o.Managed {
		if id.isOwnMarkEntry(entry) {
			written = max(written, entry.Time)
		}
	}
	if written == 0 || moment < written {
		return 0
	}
	return time.Duration(moment-written) * time.Second
}

// restoredChildren lists, sorted, the restored children that no action has rendered, and that would else be deleted.
func (inv *inventory) restoredChildren() []*child {
	return inv.existingWhere(func(c *child) bool { return c.restored && !isTerminating(c.Object) && inv.isUnrendered(c) })
}

// takeBackUnrendered gives a parent those children of an earlier parent of its name that it does not render, and that
// must not be pruned. It is for a pass that has run every action.
func (pr *pruner) takeBackUnrendered() error {
	var tasks []task
	for _, c := range pr.inventory.load().children {
		if c.Object == nil || pr.isParentUID(c.mark.Parent.UID) || isTerminating(c.Object) || !pr.inventory.isUnrendered(c) {
			continue
		}
		if c.restored && !c.mark.Shared || pr.passesToNewParent(c) {
			tasks = append(tasks, task{ref: c.Ref, do: func() error { return pr.takeBack(c) }})
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	if err := pr.writer.confirmParent(); err != nil {
		return err
	}
	return pr.writer.runAll(tasks)
}

// passesToNewParent reports whether a child with reclaim: withParent has a parent that was replaced unseen.
// That may have been a restore of the parent alone.
func (pr *pruner) passesToNewParent(c *child) bool {
	parent := c.mark.Parent.UID
	return c.mine && !c.mark.Owned && c.mark.Reclaim == marks.WithParent &&
		!pr.isParentUID(parent) && parent != pr.State.restored.earlierParent && !pr.isOrphaned(c)
}

// takeBack makes a child one that stays until the present parent goes. The parent's status or its look-ups may not
// have been restored yet. Once an action renders the child, that action's reclaim holds again.
func (pr *pruner) takeBack(c *child) error {
	mark, wouldBePruned := c.mark, c.mark.Reclaim == marks.Delete
	mark.Claim, mark.Reclaim, mark.UID = pr.signer.Claim(pr.id.Name, pr.parent), marks.WithParent, c.UID
	if err := pr.children.writeMarks(c, mark, Adopted); err != nil {
		return err
	}
	if wouldBePruned {
		pr.warn("Restored", fmt.Sprintf(
			"%s has been restored, and the rule does not render it: it stays until its parent goes, or you delete it", c.Ref))
	}
	return nil
}

// reportRestored warns once of each restored child that has not been taken back. If their parent does not exist, it
// returns an error, so that the rule's status shows them for as long as they wait.
func (pr *pruner) reportRestored() error {
	restored := pr.inventory.restoredChildren()
	before := pr.State.restored.reported
	var reported map[types.UID]bool
	for _, c := range restored {
		lazymap.Put(&reported, c.UID, true)
		if before[c.UID] {
			continue
		}
		message := pr.secrets.Text(pr.describeRestored(c))
		pr.note(Change{Effect: Warned, Ref: c.Ref, Detail: message})
		if c.Cluster == "" {
			RecordWarning(pr.ctx, pr.World, c.Object, "Restored", message)
		}
	}
	if len(pr.inventory.unsynced) > 0 && len(before) > 0 {
		// A watch that has failed may hide some of the children.
		maps.Copy(before, reported)
		reported = before
	}
	pr.State.restored.reported = reported
	if pr.parent != nil {
		return nil
	}
	var errs errorList
	for _, c := range restored {
		errs.add(stopf(Conflict, "the parent of %s has not been restored", c.Ref))
	}
	return errs.err()
}

func (pr *pruner) describeRestored(c *child) string {
	if pr.parent == nil {
		return fmt.Sprintf("%s waits for its parent %s to be restored: delete it if the parent is not coming back",
			c.Ref, pr.Ref)
	}
	return fmt.Sprintf("%s is a copy of a child that %s does not render: it is left alone", c.Ref, pr.Ref)
}
