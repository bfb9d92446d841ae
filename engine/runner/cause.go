package runner

import (
	"slices"
	"strings"

	"windvane.dev/windvane/engine/pass"
)

// These name what has started a pass, for the log. A look-up is named related.NAME.
const (
	causeFirstPass = "the first pass"
	causeRevision  = "a new revision"
	causeParent    = "the parent"
	causeChild     = "a child"
	causeOwnWrite  = "the rule's own write"
	causeRequest   = "a request"
	causeTick      = "the schedule"
	causeTimer     = "a timer"
)

// noteCause adds the revision and the cause to the report of a pass that has changed something, and remembers the cause
// of one that will be made again. It must be called before the report changes the object's state.
func (item *workItem) noteCause(report *pass.Report, pending pendingEvents, tick bool) {
	repeats := report.Retry.Wanted || report.Again || report.Reason.Interrupted()
	if repeats || len(report.Changes) > 0 {
		gone := report.Decided && report.Object == nil
		report.Revision, report.Cause = item.runner.rule.Revision, item.causeOf(pending, tick, gone)
	}
	item.state.retriedCause = ""
	if repeats {
		item.state.retriedCause = report.Cause
	}
}

// causeOf says why a pass was made. gone is true if the watched object no longer exists.
func (item *workItem) causeOf(pending pendingEvents, tick, gone bool) string {
	s := item.state
	var causes []string
	for _, c := range pending.changes {
		if _, isOwn := s.ownWrites.versions[c.version]; !isOwn && !slices.Contains(causes, c.cause()) {
			causes = append(causes, c.cause())
		}
	}
	switch {
	case gone:
		return causeParent
	case !s.hasResult:
		return causeFirstPass
	case item.newRevision:
		return causeRevision
	case s.retriedCause != "" && (s.unfinished || causes == nil):
		return s.retriedCause
	case causes != nil:
		return strings.Join(causes, ", ")
	case pending.requested:
		return causeRequest
	case tick:
		return causeTick
	case pending.pass, pending.checkMatch:
		return "" // The object has entered or left a selector, or the delete guard has let it go on.
	case pending.changes != nil:
		return causeOwnWrite
	}
	return causeTimer
}

func (c change) cause() string {
	if c.lookup != nil {
		return "related." + c.lookup.Name
	}
	if c.ofChild {
		return causeChild
	}
	return causeParent
}
