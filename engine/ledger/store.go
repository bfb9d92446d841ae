package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/kube"
)

// maxConflicts is how often a write gives way to others' before it fails.
const maxConflicts = 10

// page is one Secret.
type page struct {
	// turn admits one writer.
	turn chan struct{}
	state
	// seen is the ledger's clock when the state was true.
	seen uint64
}

// state is what is known of a Secret. Its parts are never changed in place.
type state struct {
	content
	// metadata is zero if the Secret is absent.
	metadata metav1.ObjectMeta
	// doubtful says that a write failed, and may have gone through.
	doubtful bool
}

func (s state) stored() bool { return s.metadata.ResourceVersion != "" }

// Refresh reads the whole ledger again. An identity that is known outlives its Secret.
func (l *Ledger) Refresh(ctx context.Context) error {
	l.mu.Lock()
	l.clock++
	began := l.clock
	l.mu.Unlock()

	listed, err := l.list(ctx)
	if err != nil {
		return fmt.Errorf("reading the ledger in namespace %s: %w", l.namespace, err)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if own := l.page(""); !listed[""].stored() {
		listed[""] = state{content: own.content}
	}
	for rule := range listed {
		l.page(rule)
	}
	for rule, p := range l.pages {
		if p.seen < began {
			p.state, p.seen = listed[rule], began
		}
	}
	return nil
}

func (l *Ledger) list(ctx context.Context) (map[string]state, error) {
	request := l.request(http.MethodGet, "")
	request.Query = url.Values{"labelSelector": {Selector(l.instance)}, "fieldSelector": {"type=" + secretType}}
	list, err := kube.Fetch[struct{ Items []secret }](ctx, l.client, request)
	if err != nil {
		return nil, err
	}
	listed := map[string]state{}
	for _, s := range list.Items {
		found, err := stateOf(s)
		if err != nil {
			return nil, fmt.Errorf("the Secret %s: %w", s.Metadata.Name, err)
		}
		// A copy under another name is somebody's backup.
		if s.Metadata.Name == secretName(l.instance, found.entry.Name) {
			listed[found.entry.Name] = found
		}
	}
	return listed, nil
}

// modify stores the result of change, unless that is what the Secret holds.
func (l *Ledger) modify(ctx context.Context, rule string, change func(*content)) error {
	return l.exclusively(ctx, rule, func() error {
		for conflicts := 0; ; conflicts++ {
			known, err := l.certain(ctx, rule)
			if err != nil {
				return err
			}
			next := known.content
			change(&next)
			if reflect.DeepEqual(next, known.content) && known.stored() || reflect.ValueOf(next).IsZero() {
				return nil
			}
			err = l.write(ctx, rule, known, next)
			overtaken := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && known.stored()
			if !overtaken || conflicts == maxConflicts {
				return err
			}
		}
	})
}

// certain gives a Secret's state, from the server if it is in doubt. What a
// deleted Secret held is still true, so the next write restores it.
func (l *Ledger) certain(ctx context.Context, rule string) (state, error) {
	known := l.state(rule)
	if !known.doubtful {
		return known, nil
	}
	found, err := l.exchange(ctx, rule, l.request(http.MethodGet, secretName(l.instance, rule)))
	if apierrors.IsNotFound(err) {
		found, err = state{content: known.content}, nil
	}
	if err == nil {
		l.record(rule, found)
	}
	return found, err
}

func (l *Ledger) write(ctx context.Context, rule string, known state, next content) error {
	s, err := encode(l.instance, next, known.metadata)
	if err != nil {
		return err
	}
	request := l.request(http.MethodPost, "")
	if known.stored() {
		request = l.request(http.MethodPut, s.Metadata.Name)
	}
	if request.Body, err = json.Marshal(s); err != nil {
		return err
	}
	written, err := l.exchange(ctx, rule, request)
	if err != nil {
		written, written.doubtful = known, true
	}
	l.record(rule, written)
	return err
}

func (l *Ledger) delete(ctx context.Context, rule string) error {
	known, err := l.certain(ctx, rule)
	if err != nil {
		return err
	}
	if known.stored() {
		request := l.request(http.MethodDelete, known.metadata.Name)
		conditions := &metav1.Preconditions{UID: &known.metadata.UID, ResourceVersion: &known.metadata.ResourceVersion}
		if request.Body, err = json.Marshal(metav1.DeleteOptions{Preconditions: conditions}); err != nil {
			return err
		}
		if _, err := l.client.Do(ctx, request); err != nil && !apierrors.IsNotFound(err) {
			known.doubtful = true
			l.record(rule, known)
			if apierrors.IsConflict(err) {
				_, readErr := l.certain(ctx, rule)
				return errors.Join(err, readErr)
			}
			return err
		}
	}
	l.record(rule, state{})
	return nil
}

// exchange sends a request whose answer is a rule's Secret.
func (l *Ledger) exchange(ctx context.Context, rule string, request kube.Request) (state, error) {
	s, err := kube.Fetch[secret](ctx, l.client, request)
	if err != nil {
		return state{}, err
	}
	found, err := stateOf(s)
	if err == nil && found.entry.Name != rule {
		return state{}, damaged(entryKey)
	}
	return found, err
}

func stateOf(s secret) (state, error) {
	c, err := decode(s)
	s.Metadata.ManagedFields = nil
	return state{content: c, metadata: s.Metadata}, err
}

func (l *Ledger) request(method, name string) kube.Request {
	return kube.Request{Method: method, Resource: kube.Secrets(), Namespace: l.namespace, Name: name}
}

// exclusively runs do as the only writer of a rule's Secret, and names the Secret in its error.
func (l *Ledger) exclusively(ctx context.Context, rule string, do func() error) error {
	l.mu.Lock()
	turn := l.page(rule).turn
	l.mu.Unlock()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := do(); err != nil {
		return fmt.Errorf("writing the ledger's Secret %s/%s: %w", l.namespace, secretName(l.instance, rule), err)
	}
	return nil
}

// page finds or makes a page. The caller holds mu.
func (l *Ledger) page(rule string) *page {
	if l.pages[rule] == nil {
		l.pages[rule] = &page{turn: make(chan struct{}, 1)}
	}
	return l.pages[rule]
}

func (l *Ledger) state(rule string) state {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.pages[rule]; p != nil {
		return p.state
	}
	return state{}
}

func (l *Ledger) record(rule string, s state) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clock++
	p := l.page(rule)
	p.state, p.seen = s, l.clock
}
