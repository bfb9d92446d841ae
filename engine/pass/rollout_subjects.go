package pass

import (
	"cmp"
	"fmt"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// subject is an object whose readiness is part of the watched object's health.
type subject struct {
	// object is nil for a child with once: true that is gone, and made is then its receipt.
	object *object.Object
	made   *marks.Made
	// shown is its name without a Secret value. name and content are the hashes that a marks.Move holds.
	shown, name, content string
}

func (s subject) value() map[string]any {
	if s.object == nil {
		return standIn(s.made)
	}
	return s.object.Value()
}

// subjects returns the children, and the watched object itself if the rule patches it.
func (h *healthJudge) subjects() (subjects []subject) {
	if h.rule.Rollout.PatchesObject && h.current != nil {
		subjects = append(subjects, h.subjectOf(h.current, "", fmt.Sprint(generationOf(h.current.Value()))))
	}
	exists := map[string]bool{}
	for _, c := range h.inventory.sorted() {
		if !c.isMine() || isTerminating(c.Object) {
			continue
		}
		s := h.subjectOf(c.Object, c.mark.Action, c.mark.Manifest, c.mark.Key)
		if h.actionOf(c).IsOnce() {
			s.content = onceContent(s.name, c.mark.Key)
		}
		subjects, exists[s.name] = append(subjects, s), true
	}
	for _, s := range h.onceSubjects() {
		if !exists[s.name] {
			subjects = append(subjects, s)
		}
	}
	return subjects
}

func (h *healthJudge) subjectOf(o *object.Object, action string, content ...string) subject {
	return subject{
		object:  o,
		shown:   cmp.Or(h.secrets.Name(o.Ref, h.actions[action].Action), o.String()),
		name:    marks.Shorten(marks.MadeID(o.Ref)),
		content: marks.ShortDigest(append(content, string(o.UID))...),
	}
}

// onceSubjects returns the children with once: true as their receipts describe them. A Job that has failed must go on
// counting when its TTL deletes it.
func (h *healthJudge) onceSubjects() (subjects []subject) {
	if !h.hasOnce || h.receipts.receipts == nil {
		return nil
	}
	for _, made := range h.receipts.receipts.Made {
		if made.Pending || made.Past || !h.rule.Named[made.Action].IsOnce() {
			continue
		}
		s := subject{made: &made, name: marks.Shorten(made.ID)}
		s.shown = strings.TrimSpace("the deleted " + made.Kind + " " + made.Name)
		s.content = onceContent(s.name, made.Key)
		subjects = append(subjects, s)
	}
	return subjects
}

// onceContent is the content of a child with once: true, which stays the same when the child is deleted.
func onceContent(name, key string) string { return marks.ShortDigest(name, key) }

func (h *healthJudge) isReady(s subject) (bool, error) {
	return h.rule.Rollout.Ready.Bool(&env{eval: h.eval, item: s.value()})
}
