package pass

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

// State is what the passes of one object leave for later ones. The zero value is ready for use.
// It is kept in memory only, so losing it must cost no more than some reads and repeated GETs.
// It is not safe for concurrent use: only one pass of an object runs at a time.
type State struct {
	// uid is the UID of the object in the last pass, and matchedUID the last UID that matched the rule.
	uid, matchedUID types.UID
	// sustained holds, for each call of sustained() in the rule, since when its condition has been true.
	sustained map[string]time.Time
	// announced holds, by action, the Events and log lines of the last pass, which the next does not repeat.
	announced map[string]map[string]bool
	// waits is nil unless the last pass stopped at a wait with a timeout.
	waits *waitState
	// hasOutcome is true once a pass has got far enough to tell whether the object waits.
	hasOutcome bool

	baseline baseline
	writes   writeState
	children childState
	once     onceState
	restored restoreState
	requests requestState
	records  recordState
	// health is nil until a rollout has moved the object.
	health *healthState
}

// childState is the part of State that belongs to the childWriter and the pruner.
type childState struct {
	// taken holds the names that belong to someone else's object, so that no pass tries to create them again.
	taken map[object.Ref]bool
	// lost holds the UIDs of children that were deleted, or had their mark removed, since the last prune.
	lost map[object.Ref]types.UID
	// orphaningParent is the UID of a parent that was deleted with --cascade=orphan.
	orphaningParent types.UID
	manifests       manifestLog
}

// NoteLostChild records that a child was deleted, or that its mark was changed or removed.
func (s *State) NoteLostChild(ref object.Ref, uid types.UID) { lazymap.Put(&s.children.lost, ref, uid) }

// NoteOrphaning records that the parent with this UID was deleted with --cascade=orphan.
// The parent may be gone by the time of the next pass, and with it the finalizer that says so.
func (s *State) NoteOrphaning(parent types.UID) { s.children.orphaningParent = parent }

// NoteNewRevision drops the backoffs of the previous revision. It also drops the requests that
// are kept in order to be repeated, because the new revision may no longer allow them.
func (s *State) NoteNewRevision() {
	s.writes.repeats = nil
	s.writes.rateSlot = time.Time{}
	maps.DeleteFunc(s.requests.unanswered, func(_ string, u *unansweredCall) bool { return u != nil })
}

// RepeatGETs makes the next pass send every GET of the rule again.
func (s *State) RepeatGETs() {
	for _, receipts := range s.requests.fetched {
		for i := range receipts {
			receipts[i].Digest = ""
		}
	}
}

// ForgetActions drops the Events, log lines and GET responses that are remembered for some actions.
func (s *State) ForgetActions(actions []*rules.Action) {
	for _, action := range actions {
		delete(s.announced, action.Name)
		delete(s.requests.fetched, action.Name)
	}
}

// observe notes the UID of the object. If an earlier object had the same name, it drops
// what was about that one, and reports true.
func (s *State) observe(uid types.UID) (replaced bool) {
	replaced = s.uid != "" && s.uid != uid
	if replaced {
		*s = State{
			children: childState{orphaningParent: s.children.orphaningParent},
			restored: restoreState{reported: s.restored.reported, earlierParent: s.uid},
			records:  recordState{receipts: s.records.receipts, reverts: s.records.reverts},
		}
	}
	s.uid = uid
	return replaced
}

// Version identifies one state of an object. An empty ResourceVersion stands for its deletion.
type Version struct {
	UID             types.UID
	ResourceVersion string
}

// VersionOf returns the version that a change led to. For a deletion, current is nil.
func VersionOf(old, current *object.Object) Version {
	if current == nil {
		return Version{UID: old.UID}
	}
	return Version{UID: current.UID, ResourceVersion: current.ResourceVersion}
}
