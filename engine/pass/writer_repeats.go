package pass

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

const (
	// freeRepeats is how often the same write may be made in quick succession before the engine backs off.
	freeRepeats = 8
	// repeatWindow is how soon, beyond its backoff, a write must be needed again to count as a repeat.
	repeatWindow = 10 * time.Second
	// maxNamedFields is the most fields that a Fight Event names.
	maxNamedFields = 5
)

// hashSeed seeds the hashes that keep writeState small. They are never stored.
var hashSeed = maphash.MakeSeed()

// writeState is the part of State that keeps the engine from making the same write over and over.
type writeState struct {
	// repeats detects a fight: another controller keeps undoing what the rule writes.
	repeats map[writeKey]repeatedWrite
	// noOps holds a hash of each write that left its object unchanged, and of that object.
	// That happens when the server drops or rewrites a value. The write is not made again until either differs.
	noOps map[writeKey]uint64
	// refusals holds, for each child whose update the server has refused as invalid, what the dry runs showed.
	refusals map[writeKey]knownRefusal
	// rateSlot is when the object may try to write again, if flow.rate has throttled it.
	rateSlot time.Time
}

// writeKey is a hash of an object's reference, and of the part of it that one action writes.
type writeKey uint64

func keyOf(ref object.Ref, part string) writeKey {
	type target struct {
		ref  object.Ref
		part string
	}
	return writeKey(maphash.Comparable(hashSeed, target{ref: ref.Unversioned(), part: part}))
}

func hashOf(a, b, c string) uint64 { return maphash.Comparable(hashSeed, [3]string{a, b, c}) }

// repeatedWrite counts how often in a row the same content was written.
type repeatedWrite struct {
	content uint64
	count   int
	// lastNano is the time of the last write, in Unix nanoseconds.
	lastNano int64
	// warning is the text of the Fight Event, once that has been recorded.
	warning *string
}

// allowedAt returns when the write may be made again.
func (r repeatedWrite) allowedAt() time.Time {
	last := time.Unix(0, r.lastNano)
	if r.count < freeRepeats {
		return last
	}
	return last.Add(Backoff(time.Second, r.count-freeRepeats))
}

func (r repeatedWrite) expired(now time.Time) bool { return now.Sub(r.allowedAt()) > repeatWindow }

func (s *writeState) dropExpired(now time.Time) {
	maps.DeleteFunc(s.repeats, func(_ writeKey, r repeatedWrite) bool { return r.expired(now) })
	maps.DeleteFunc(s.refusals, func(_ writeKey, r knownRefusal) bool { return now.Sub(r.madeAt) > diagnosisLifetime })
}

// desiredWrite is a write of fields that the rule sets, and that someone else might undo.
type desiredWrite struct {
	key writeKey
	// content is the same for two writes that set the same values.
	content string
	ref     object.Ref
	fields  map[string]any
	manager string
	// isChild is true for the manifest of a child, and false for a patch.
	isChild bool
}

// repeatsOf returns the recent writes with the same key and content.
func (w *writer) repeatsOf(d desiredWrite) repeatedWrite {
	content := maphash.String(hashSeed, d.content)
	if known := w.State.writes.repeats[d.key]; known.content == content && !known.expired(w.Now) {
		return known
	}
	return repeatedWrite{content: content}
}

// countRepeat notes a write that changed its object. A hook writes once for each event, so its writes do not count.
func (w *writer) countRepeat(d desiredWrite) {
	if w.hook == nil {
		r := w.repeatsOf(d)
		r.count++
		r.lastNano = w.Now.UnixNano()
		lazymap.Put(&w.State.writes.repeats, d.key, r)
	}
}

// checkFight ends the pass as a Conflict, with a growing backoff, if someone keeps undoing this write.
func (w *writer) checkFight(d desiredWrite) error {
	r := w.repeatsOf(d)
	if r.count < freeRepeats || !w.Now.Before(r.allowedAt()) || w.hook != nil {
		return nil
	}
	w.requeueAt(r.allowedAt())
	if r.warning == nil {
		r.warning = new(w.describeFight(d))
		w.State.writes.repeats[d.key] = r
		w.warn("Fight", *r.warning)
	}
	return &stopError{reason: Conflict, err: fightError(*r.warning)}
}

// fightError is the error of a write that is put off, because someone keeps undoing it.
type fightError string

func (e fightError) Error() string { return string(e) }

func isFight(err error) bool {
	_, is := errors.AsType[fightError](err)
	return is
}

// describeFight says who undoes which fields of a write, and how to leave those to them.
func (w *writer) describeFight(d desiredWrite) string {
	const format = "%s keeps undoing what the rule writes to %s; backing off"
	live, err := w.getWhole(d.ref)
	if err != nil || live == nil {
		return fmt.Sprintf(format, "someone", d.ref)
	}
	schema, _ := w.schemaOf(d.ref) // Without the kind's schema, a list is named in place of its items' fields.
	contested := merge.Differing(live.Value(), d.fields, schema)
	text := fmt.Sprintf(format, rivals(live, d, contested), d.ref)
	if len(contested) == 0 {
		return text
	}
	var names []string
	for _, path := range contested[:min(len(contested), maxNamedFields)] {
		names = append(names, path.String())
	}
	list := strings.Join(names, ", ")
	if d.isChild {
		return fmt.Sprintf("%s. To leave %s to it, set createOnly: [%s]", text, list, list)
	}
	return fmt.Sprintf("%s. To leave %s to it, take that out of the patch", text, list)
}

// rivals names the other field managers that own some of the contested fields.
// If those are not known, it names the ones that own any field of the write.
func rivals(live *object.Object, d desiredWrite, contested []fields.Path) string {
	var names []string
	for _, entry := range live.Managed {
		owned := merge.ParseFieldSet(entry.Fields)
		contests := slices.ContainsFunc(contested, owned.Has) || len(contested) == 0 && owned.Touches(d.fields)
		if entry.Manager != d.manager && contests {
			names = append(names, strconv.Quote(entry.Manager))
		}
	}
	if names == nil {
		return "someone"
	}
	slices.Sort(names)
	return "field manager " + strings.Join(slices.Compact(names), " or ")
}

// patchDesired is patch for fields that the rule sets. It does not repeat a patch
// that changed nothing, and backs off from one that keeps being undone.
func (w *writer) patchDesired(change Change, request world.Patch) (*object.Object, error) {
	target := request.Target
	d := desiredWrite{
		key:     keyOf(target.Ref, request.Subresource+"/"+change.Action),
		content: jsonvalue.Hash(request.Body),
		ref:     target.Ref,
		fields:  request.Body,
		manager: request.Manager,
	}
	noOpHash := func() uint64 { return hashOf(d.content, string(target.UID), string(target.Body)) }
	if known, found := w.State.writes.noOps[d.key]; found && known == noOpHash() {
		return target, nil
	}
	if err := w.checkFight(d); err != nil {
		return nil, err
	}
	after, err := w.patch(change, request)
	if sameVersion(target, after) {
		lazymap.Put(&w.State.writes.noOps, d.key, noOpHash())
	} else if after != nil {
		w.countRepeat(d)
	}
	return after, err
}
