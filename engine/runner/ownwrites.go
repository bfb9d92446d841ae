package runner

import (
	"maps"
	"time"

	"windvane.dev/windvane/engine/pass"
)

// freeLoopPasses is how many passes in a row may write only because the pass before did, before the runner backs off.
const freeLoopPasses = 20

// ownWrites recognises the watch events that an object's own passes caused. Such an event usually needs
// no pass. If each does, and each of those passes writes again, the rule is looping, and is slowed down.
type ownWrites struct {
	// versions holds the writes of the last pass that wrote. See pass.Report.Writes.
	versions map[pass.Version]bool
	// loopPasses counts the consecutive passes that wrote, and that only the writes of the pass before had started.
	loopPasses int
	// pausedUntil is the end of the backoff of a loop, or zero.
	pausedUntil time.Time
}

// split reports whether any of some changes was made by others,
// and whether any is a write of the engine's own that its pass did not take into account.
func (w *ownWrites) split(changes []change) (foreign, own bool) {
	for _, c := range changes {
		takenIntoAccount, isOwn := w.versions[c.version]
		foreign = foreign || !isOwn
		own = own || isOwn && (c.lookup != nil || !takenIntoAccount)
	}
	return foreign, own
}

// record notes the writes of a pass. selfCaused is true if only earlier writes started that pass.
func (w *ownWrites) record(versions map[pass.Version]bool, selfCaused bool) {
	switch {
	case len(versions) == 0:
	case selfCaused && w.loopPasses < freeLoopPasses && w.versions != nil:
		// While a rule loops at full speed, the events of its earlier passes may still be on their way.
		maps.Copy(w.versions, versions)
	default:
		w.versions = versions
	}
}

// countLoopPass notes one more pass of a loop, and reports whether that begins the backoff.
func (w *ownWrites) countLoopPass(now time.Time) (backoffBegins bool) {
	w.loopPasses++
	if w.loopPasses >= freeLoopPasses {
		w.pausedUntil = now.Add(pass.Backoff(time.Second, w.loopPasses-freeLoopPasses))
	}
	return w.loopPasses == freeLoopPasses
}

func (w *ownWrites) resetLoop() { *w = ownWrites{versions: w.versions} }
