package pass

import (
	"maps"
	"time"
)

// rateWindow holds when the last passes that wrote began.
type rateWindow struct {
	began []time.Time
	// lines holds, by namespace, the last place given to an object that waits.
	lines map[string]time.Time
}

// admitWrite applies flow.rate to the first write of a pass.
func (p *pass) admitWrite() error {
	flow := p.rule.Flow
	if p.wrote || p.dry || flow.Rate == 0 {
		p.wrote = true
		return nil
	}
	p.book.mu.Lock()
	defer p.book.mu.Unlock()
	w, rare := &p.book.rate, p.memory.rare()
	for len(w.began) > 0 && p.now.Sub(w.began[0]) >= flow.Per {
		w.began = w.began[1:]
	}
	if len(w.began) < flow.Rate {
		w.began, p.wrote, rare.rateAt = append(w.began, p.now), true, time.Time{}
		maps.DeleteFunc(w.lines, func(_ string, last time.Time) bool { return !last.After(p.now) })
		return nil
	}
	// Each waiting object gets its own moment, so that they do not all wake for one place.
	if !rare.rateAt.After(p.now) {
		step, opening := flow.Per/time.Duration(flow.Rate), w.began[len(w.began)-flow.Rate].Add(flow.Per)
		if last, waiting := w.lines[p.ref.Namespace]; waiting && last.After(p.now) {
			rare.rateAt = latest(last.Add(step), opening)
		} else {
			// The first of a namespace waits behind one of each other, and not behind their backlogs.
			delete(w.lines, p.ref.Namespace)
			rare.rateAt = opening.Add(step * time.Duration(len(w.lines)))
		}
		put(&w.lines, p.ref.Namespace, rare.rateAt)
	}
	p.wake(rare.rateAt)
	return stopf(Throttled, "flow.rate admits no write before %s", rare.rateAt.UTC().Format(time.RFC3339))
}
