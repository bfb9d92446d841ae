package pass

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// diagnosis is why the API server refuses to update a child.
type diagnosis int

const (
	// unexplained covers an invalid manifest and an admission policy. Nothing can be done but report the refusal.
	unexplained diagnosis = iota
	// immutable means that the stored object rules the manifest out, whatever is removed from it.
	immutable
	// obstructed means that the update is valid once some extras of the child are gone.
	obstructed
)

// diagnosisLifetime is how long a diagnosis is believed. The policies and webhooks that shaped it may change.
const diagnosisLifetime = 5 * time.Minute

// knownRefusal is a diagnosis that a retry need not make again, if the manifest, the child
// and the refusal are the same.
type knownRefusal struct {
	hash      uint64
	diagnosis diagnosis
	madeAt    time.Time
}

// repair handles an update that the server has refused as invalid. The merge of two valid objects can be invalid, and
// the server gives the same answer for that as for an immutable field. Only the latter is a reason to recreate.
func (cw *childWriter) repair(d *desiredChild, c *child, effect Effect, refusal error) error {
	key := keyOf(d.ref, "")
	hash := hashOf(d.mark.Manifest, c.ResourceVersion, refusal.Error())
	known := cw.State.writes.refusals[key]
	var removed []string
	if known.hash != hash {
		known = knownRefusal{hash: hash, madeAt: cw.Now}
		var err error
		if known.diagnosis, removed, err = cw.diagnose(d, c, merge.CausesOf(refusal)); err != nil {
			return err
		}
	}
	if known.diagnosis == obstructed {
		err := cw.sendUpdate(d, c, effect)
		if err == nil {
			cw.manager.reportRemoved(d, removed, "which could not stand beside what the rule sets")
		}
		return err
	}
	lazymap.Put(&cw.State.writes.refusals, key, known)
	if known.diagnosis == immutable && d.action.Child.Recreate && c.mine {
		return cw.replace(d, c)
	}
	return refusal
}

// diagnose finds out by dry runs why an update is refused. If extras are in its way, it makes the engine their owner,
// so that the next apply removes them. It then describes those that others had set.
func (cw *childWriter) diagnose(d *desiredChild, c *child, causes merge.Causes) (diagnosis, []string, error) {
	switch {
	case causes.SayImmutable():
		return immutable, nil, nil
	case !causes.NameFields(), causes.InMetadata():
		return unexplained, nil, nil
	}
	// Any other fault of the manifest alone proves nothing: it may describe only a part of an adopted object, or name a
	// node port that the child itself still holds.
	if err := cw.validateAsNew(d); isTransient(err) && !apierrors.IsForbidden(err) {
		return unexplained, nil, err
	} else if merge.CausesOf(err).Overlaps(causes) {
		return unexplained, nil, nil
	}
	return cw.clearObstacles(d, c)
}

// clearObstacles is the part of diagnose that tries the update without the child's extras.
func (cw *childWriter) clearObstacles(d *desiredChild, c *child) (diagnosis, []string, error) {
	stored, err := cw.manager.readStored(c)
	if err != nil {
		return unexplained, nil, err
	}
	merged := merge.Apply(stored.Value(), d.toUpdate, cw.childManager(), stored.Managed, stored.schema)
	extras := merge.Extras(merged, d.toUpdate, stored.schema)
	trial := cw.writer.trial(stored.Object, cw.childManager())
	obstacles, err := merge.Obstacles(merged, extras, stored.schema, trial)
	if errors.Is(err, merge.ErrNoRemovalHelps) {
		// The server puts some defaults back when they are removed, such as the IP families of a Service.
		if outdated := cw.outdatedDefaults(d, stored, extras); len(outdated) > 0 {
			obstacles, err = merge.Obstacles(merged, merge.Preferring(outdated, extras), stored.schema, trial)
			// The apply itself sets the new defaults. The other obstacles are removed as usual.
			replaced := slices.DeleteFunc(slices.Clone(obstacles), func(e merge.Extra) bool { return !e.HasReplacement() })
			d.toUpdate = merge.Without(d.toUpdate, replaced, stored.schema)
			obstacles = slices.DeleteFunc(obstacles, merge.Extra.HasReplacement)
		}
	}
	switch {
	case errors.Is(err, merge.ErrNoRemovalHelps):
		return immutable, nil, nil
	case errors.Is(err, merge.ErrUndecided):
		return unexplained, nil, nil
	case err != nil:
		return unexplained, nil, prefix(d.ref.String(), err)
	}
	stored.managers.TakeExtras(obstacles)
	return obstructed, stored.describeOwned(obstacles), cw.manager.writeManagers(d, c, stored)
}

// outdatedDefaults returns the extras that no known manager owns, and to which the server would give another value if
// the child were created now. A dry run under another name shows those values.
func (cw *childWriter) outdatedDefaults(d *desiredChild, stored *storedChild, extras []merge.Extra) []merge.Extra {
	renamed := map[string]any{"name": nil, "generateName": "dry-run-"}
	manifest := merge.Patch(d.toCreate, map[string]any{"metadata": renamed})
	dryRun := world.Apply{Ref: d.ref, Manifest: manifest, Manager: cw.childManager(), DryRun: true, Reads: fields.All()}
	fresh, err := cw.writer.unlocked(func() (*object.Object, error) { return cw.World.Apply(cw.ctx, dryRun) })
	if err != nil || fresh == nil {
		return nil
	}
	return merge.Outdated(slices.DeleteFunc(slices.Clone(extras), stored.isSetByOthers), fresh.Value(), stored.schema)
}

// staysHeadless reports whether a Service must be recreated because its manifest has dropped clusterIP: None. That is
// the one immutable change which the server does not refuse: it puts the old value back, as it does for an address.
func (cw *childWriter) staysHeadless(d *desiredChild, c *child) (bool, error) {
	clusterIP := fields.Path{"spec", "clusterIP"}
	if !d.action.Child.Recreate || !c.mine || d.ref.Kind.GroupKind() != (schema.GroupKind{Kind: "Service"}) {
		return false, nil
	}
	isExternal := merge.ScalarAt(d.manifest, "spec", "type") == string(corev1.ServiceTypeExternalName)
	if isExternal || clusterIP.Get(d.toCreate) != nil || !cw.manager.ownership(c).Has(clusterIP) {
		return false, nil
	}
	stored, err := cw.manager.readStored(c)
	return err == nil && clusterIP.Get(stored.Value()) == corev1.ClusterIPNone, err
}

// describeOwned describes those of some extras that another manager has set. The rest are the server's defaults.
func (s *storedChild) describeOwned(extras []merge.Extra) (descriptions []string) {
	for _, extra := range extras {
		if owners := s.managers.Owning(extra, merge.AnyManager); len(owners) > 0 {
			descriptions = append(descriptions, fmt.Sprintf("%s (set by %s)", extra, strings.Join(owners, " and ")))
		}
	}
	return descriptions
}

// validateAsNew asks the server, in a dry run, whether it would create the child if there were none.
func (cw *childWriter) validateAsNew(d *desiredChild) error {
	manifest, err := cw.renderer.withMarks(d, d.toCreate)
	if err != nil {
		return err
	}
	dryRun := world.Apply{Ref: d.ref, Manifest: manifest, Manager: cw.childManager(), DryRun: true}
	_, err = cw.writer.unlocked(func() (*object.Object, error) { return cw.World.Apply(cw.ctx, dryRun) })
	return prefix(d.ref.String(), err)
}

// checkMergeKeys fails if a manifest has a list that cannot be applied.
func (cw *childWriter) checkMergeKeys(d *desiredChild) error {
	kindSchema, _ := cw.schemaOf(d.ref) // Without the kind's schema, the server's own answer has to do.
	return prefix(d.ref.String(), merge.CheckMergeKeys(d.toCreate, kindSchema))
}
