package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// member is an object that one of the two revisions manages.
type member struct {
	ref object.Ref
	uid types.UID
	// rank orders the objects of a step. One that is late, as it appeared during the rollout, comes after all others.
	rank string
	late bool
	// selectedBy has a bit for each step whose selector selects the object.
	selectedBy uint64
	// chosen is true once the object may move, and move is set once it has.
	chosen bool
	move   *marks.Move
	// failing is true if its last pass under the stable revision did not succeed.
	failing bool
	// blocked and unwritten are those of the pass.Health of its last pass.
	blocked   bool
	unwritten string
	// problem says why it is not healthy, and since is when that was first found. since is zero before its first pass.
	problem string
	since   time.Time
	// queued is true while it is in members.queue.
	queued bool
}

func (m *member) isSelectedBy(step int) bool { return m.selectedBy&(1<<step) != 0 }

func inOrder(a, b *member) int {
	switch {
	case a.late && !b.late:
		return 1
	case b.late && !a.late:
		return -1
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), a.ref.Compare(b.ref))
}

// members holds the objects of a rollout with running totals, so that no work item costs more than constant time.
type members struct {
	steps []rules.RolloutStep
	// byRef is keyed by references without an API version.
	byRef map[object.Ref]*member
	// selected counts the members of each step, and chosen those of them that have been chosen.
	selected, chosen []int
	moved, blocked   int
	// queue holds the members that queuedStep has yet to choose, in order. queuedStep is -1 if there is no queue.
	queue      []*member
	queuedStep int
}

func newMembers(steps []rules.RolloutStep) members {
	return members{
		steps: steps, byRef: map[object.Ref]*member{}, queuedStep: -1,
		selected: make([]int, len(steps)), chosen: make([]int, len(steps)),
	}
}

func (ms *members) add(ref object.Ref, uid types.UID, late bool) *member {
	m := &member{ref: ref, uid: uid, rank: rankOf(ref), late: late}
	ms.byRef[ref.Unversioned()] = m
	return m
}

func (ms *members) remove(m *member) {
	ms.change(m, func() { m.selectedBy, m.move, m.blocked = 0, nil, false })
	delete(ms.byRef, m.ref.Unversioned())
}

// change applies a change to a member, and keeps the totals and the queue up to date.
func (ms *members) change(m *member, apply func()) {
	ms.count(m, -1)
	apply()
	ms.count(m, 1)
	if ms.queuedStep >= 0 && m.isSelectedBy(ms.queuedStep) && !m.chosen && !m.queued {
		m.queued = true
		ms.queue = append(ms.queue, m)
	}
}

func (ms *members) count(m *member, by int) {
	for step := range ms.steps {
		if m.isSelectedBy(step) {
			ms.selected[step] += by
			if m.chosen {
				ms.chosen[step] += by
			}
		}
	}
	if m.move != nil {
		ms.moved += by
	}
	if m.blocked {
		ms.blocked += by
	}
}

func (ms *members) setLabels(m *member, of labels.Labels) {
	ms.change(m, func() {
		m.selectedBy = 0
		for i, step := range ms.steps {
			if step.Selects(of) {
				m.selectedBy |= 1 << i
			}
		}
	})
}

// isDone reports whether a step has chosen its share of the members.
func (ms *members) isDone(step int) bool {
	return ms.chosen[step] >= ms.steps[step].Quota(ms.selected[step])
}

// choose marks the next member of a step as chosen, and returns it. The step must not be done.
func (ms *members) choose(step int) *member {
	if ms.queuedStep != step {
		ms.queuedStep, ms.queue = step, nil
		for _, m := range slices.SortedFunc(maps.Values(ms.byRef), inOrder) {
			if m.queued = m.isSelectedBy(step) && !m.chosen; m.queued {
				ms.queue = append(ms.queue, m)
			}
		}
	}
	for {
		m := ms.queue[0]
		ms.queue, m.queued = ms.queue[1:], false
		if m.isSelectedBy(step) && !m.chosen {
			ms.change(m, func() { m.chosen = true })
			return m
		}
	}
}

// unchoose takes back the choice of a member that has not moved. It keeps its place in the order.
func (ms *members) unchoose(m *member) {
	ms.queuedStep = -1
	ms.change(m, func() { m.chosen = false })
}
