package replay

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/checkpoint"
	"windvane.dev/windvane/rules"
)

// replayOfAGap returns the replay of a rule whose checkpoint is behind its watch.
func replayOfAGap(t *testing.T) *runner.Replay {
	t.Helper()
	set := rules.Load(rules.File{Data: []byte(`{apiVersion: windvane.dev/v1alpha1, kind: Rule, metadata: {name: r},
		spec: {watch: {apiVersion: v1, kind: ConfigMap}, hooks: {added: [log: new]}}}`)})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	r := runner.New(set.Rules[0], marks.NewSigner("i", "id", []byte("key")), runner.Options{})
	events := checkpoint.Events{}
	events.Put("ConfigMap", "", checkpoint.Cursor{Position: checkpoint.Position{Version: "1"}})
	r.Resume(checkpoint.Rule{Events: events}, nil, time.Time{})
	resource := object.Resource{Kind: schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, Plural: "configmaps"}
	r.OnProgress([]object.Progress{{Resource: resource, Changed: "9", Delivered: "9"}}, time.Time{})
	return r.Replays()[0]
}

func TestARecoveryThatFailsIsNotRepeatedWithoutAPause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var requests atomic.Int32
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) > 10 {
			cancel()
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set(kube.AuditIDHeader, "1")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"BadRequest","code":400}`)
	}))
	defer refusing.Close()
	client, err := kube.New(&rest.Config{Host: refusing.URL})
	if err != nil {
		t.Fatal(err)
	}
	replay := replayOfAGap(t)
	s := &fetcher{replay: replay, server: server{client: client, watch: replay.Watch}}
	if err := s.watchOrRecover(ctx); !isGone(err) || requests.Load() != 2 {
		t.Errorf("got %v after %d requests, want one watch and one list", err, requests.Load())
	}
}

func TestOnlyAReplayThatFailsBacksOff(t *testing.T) {
	const whole = watchSeconds * time.Second
	for name, c := range map[string]struct {
		advanced bool
		took     time.Duration
		err      error
		want     time.Duration
	}{
		"it has advanced":            {advanced: true, err: io.ErrUnexpectedEOF, want: minPause},
		"a quiet watch has run out":  {took: whole, want: minPause},
		"the watch has been cut off": {took: time.Millisecond, want: 2 * time.Second},
		"the server does not answer": {took: whole, err: context.DeadlineExceeded, want: 2 * time.Second},
	} {
		if got := nextPause(time.Second, c.advanced, c.took, c.err); got != c.want {
			t.Errorf("%s: the pause is %s, want %s", name, got, c.want)
		}
	}
}
