package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/kube"
)

const (
	// maxHistory is how many revisions of a rule are kept, the running ones included.
	maxHistory = 10
	// historyType keeps a history out of the list that reads the ledger. The engine needs it only to add to it.
	historyType = "windvane.dev/history"
	historyKey  = "history"
)

// Fate says what has become of a revision.
type Fate string

// These are the fates. Only the last two are stored in a history, since the entry has the others.
const (
	Stable    Fate = "stable"
	Candidate Fate = "candidate"
	Replaced  Fate = "replaced"
	Aborted   Fate = "aborted"
)

// Revision is one text of a rule that has run.
type Revision struct {
	Revision string `json:"revision"`
	// Since is when it began to run. It is zero if a release that kept no history started it.
	Since time.Time `json:"since,omitzero"`
	Fate  Fate      `json:"fate"`
	Text  string    `json:"text"`
}

// Revisions returns the revisions that an entry holds, with the newest first.
func (e Entry) Revisions() (revisions []Revision) {
	if r := e.Rollout; r != nil {
		revisions = []Revision{{Revision: r.Candidate, Since: r.StartedAt, Fate: Candidate, Text: e.CandidateText}}
		if !r.IsActive() {
			revisions[0].Fate = Aborted
		}
	}
	if e.Text == "" {
		return revisions
	}
	return append(revisions, Revision{Revision: e.GoodRevision, Since: e.GoodSince, Fate: Stable, Text: e.Text})
}

// History returns the last revisions of a rule, with the newest first.
func (l *Ledger) History(ctx context.Context, rule string) ([]Revision, error) {
	earlier, _, err := l.readHistory(ctx, rule)
	return newest(l.store.get(rule).entry.Revisions(), earlier), err
}

// newest merges lists of revisions, and keeps the last maxHistory. Of two records of one start, it keeps the first.
func newest(lists ...[]Revision) (merged []Revision) {
	for _, r := range slices.Concat(lists...) {
		sameStart := func(other Revision) bool { return other.Revision == r.Revision && other.Since.Equal(r.Since) }
		if !slices.ContainsFunc(merged, sameStart) {
			merged = append(merged, r)
		}
	}
	slices.SortStableFunc(merged, func(a, b Revision) int { return b.Since.Compare(a.Since) })
	return merged[:min(len(merged), maxHistory)]
}

// AddToHistory stores revisions that are about to leave a rule's entry. formerly, which may be empty, names the rule
// whose history this one takes over. Large texts push older ones out early, as a Secret holds 1 MiB.
func (l *Ledger) AddToHistory(ctx context.Context, rule, formerly string, leaving []Revision) error {
	earlier, secret, err := l.readHistory(ctx, rule)
	if err == nil && earlier == nil && formerly != "" {
		earlier, _, err = l.readHistory(ctx, formerly)
	}
	if err != nil {
		return err
	}
	var data []byte
	for kept := newest(leaving, earlier); data == nil && len(kept) > 0; kept = kept[:len(kept)-1] {
		text, _ := json.Marshal(kept) // Texts and times always marshal.
		if data, err = compress(string(text)); err != nil && !errors.Is(err, errLongText) {
			return err
		}
	}
	if data == nil {
		return err
	}
	secret.SetGroupVersionKind(kube.Secrets().Kind)
	secret.Name, secret.Type, secret.Data = l.historyName(rule), historyType, map[string][]byte{historyKey: data}
	secret.Labels = withOwnLabels(secret.Labels, l.store.instance)
	_, err = kube.Save(ctx, l.store.secrets, &secret)
	return err
}

func (l *Ledger) historyName(rule string) string {
	return secretName(l.store.instance, rule) + "." + historyKey
}

// readHistory returns the stored history of a rule, and its Secret, which is zero if there is none.
func (l *Ledger) readHistory(ctx context.Context, rule string) (history []Revision, _ corev1.Secret, _ error) {
	name := l.historyName(rule)
	secret, err := kube.FromUnstructured[corev1.Secret](l.store.secrets.Get(ctx, name, metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		return nil, corev1.Secret{}, nil
	} else if err != nil {
		return nil, secret, err
	}
	text, err := decompress(secret.Data[historyKey])
	if err != nil || secret.Type != historyType || json.Unmarshal([]byte(text), &history) != nil {
		return nil, secret, fmt.Errorf("the Secret %s/%s: %w", l.store.namespace, name, damaged(historyKey))
	}
	return history, secret, nil
}

// removeHistory deletes the history of a rule, if there is one.
func (l *Ledger) removeHistory(ctx context.Context, rule string) error {
	if err := l.store.secrets.Delete(ctx, l.historyName(rule), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
