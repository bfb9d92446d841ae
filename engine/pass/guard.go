package pass

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/object"
)

const (
	// freeRepairs is how often the same thing may be written in quick succession before the engine backs off.
	freeRepairs = 8
	// quickly is the longest gap, beyond the backoff, between two writes of one fight.
	quickly = 10 * time.Second
	// freeSelfFeeds is how many passes in a row may write only because the one before did.
	freeSelfFeeds = 20
)

// repair is a write that may have to be repeated.
type repair struct {
	what  uint64
	count int
	last  int64
}

func (r repair) pause() time.Duration {
	if r.count < freeRepairs {
		return 0
	}
	return doubled(time.Second, r.count-freeRepairs)
}

// repairAt gives the repairs of one thing in one place that still count.
func (p *pass) repairAt(place uint64, what string) repair {
	fresh := repair{what: maphash.String(p.book.seed, what)}
	if h := p.memory.history; h != nil {
		if known := h.repairs[place]; known.what == fresh.what && !p.expired(known) {
			return known
		}
	}
	return fresh
}

func (p *pass) expired(r repair) bool { return p.now.Sub(time.Unix(0, r.last)) > r.pause()+quickly }

func (p *pass) countRepair(place uint64, what string) {
	if p.hook == nil {
		r := p.repairAt(place, what)
		r.count, r.last = r.count+1, p.now.UnixNano()
		put(&p.memory.past().repairs, place, r)
	}
}

// admitRepair refuses, for a time, to write again what someone keeps undoing.
func (p *pass) admitRepair(place uint64, what string, ref object.Ref, stated map[string]any, manager string) error {
	r := p.repairAt(place, what)
	resumeAt := time.Unix(0, r.last).Add(r.pause())
	if r.count < freeRepairs || !p.now.Before(resumeAt) || p.hook != nil {
		return nil
	}
	p.wake(resumeAt)
	rare := p.memory.rare()
	message, known := rare.fights[place]
	if !known {
		message = fmt.Sprintf("%s keeps undoing what the rule writes to %s; backing off", p.rivals(ref, stated, manager), ref)
		put(&rare.fights, place, message)
		p.emitWarning("Fight", message)
	}
	return stopf(Conflict, "%s", message)
}

// rivals names the field managers that own some of the stated fields.
func (p *pass) rivals(ref object.Ref, stated map[string]any, own string) string {
	var names []string
	if live, err := p.get(ref, AsRule, ""); err == nil && live != nil {
		for _, entry := range live.Managed {
			if entry.Manager != own && parseOwned(entry.Fields).touches(stated) {
				names = append(names, fmt.Sprintf("%q", entry.Manager))
			}
		}
	}
	if names == nil {
		return "someone"
	}
	slices.Sort(names)
	return "field manager " + strings.Join(slices.Compact(names), " or ")
}

// noteSelfFeeding slows down a rule whose writes keep causing its next writes, and forgets fights that are over.
func (p *pass) noteSelfFeeding() {
	h := p.memory.history
	if h == nil {
		return
	}
	maps.DeleteFunc(h.repairs, func(place uint64, r repair) bool {
		if p.expired(r) {
			delete(p.memory.recall().fights, place)
		}
		return p.expired(r)
	})
	if !p.wrote || !p.fedItself && !p.again {
		if h.selfFed = 0; h.recollection != nil {
			h.calmAt = time.Time{}
		}
		return
	}
	if h.selfFed++; h.selfFed < freeSelfFeeds {
		return
	}
	p.memory.rare().calmAt = p.now.Add(doubled(time.Second, h.selfFed-freeSelfFeeds))
	if h.selfFed == freeSelfFeeds {
		p.emitWarning("Loop", fmt.Sprintf("rule %s (field manager %q) feeds itself: each of its last %d passes wrote what caused the next; backing off",
			p.rule.Name, p.patchManager(), freeSelfFeeds))
	}
}
