package bench

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"windvane.dev/windvane/test/objects"
)

// observer uses a watch to see when a change takes effect. Polling would be less precise, and would load the API
// server.
type observer struct {
	lab
	*watchtools.RetryWatcher
}

// observe starts watching "Kind", "Kind/namespace" or "Kind/*" from the current resourceVersion.
func (l lab) observe(kind string) observer {
	l.b.Helper()
	resource, _, err := l.Client.Locate(kind + "/")
	l.Must(err)
	list, err := resource.List(l.Context(), metav1.ListOptions{Limit: 1})
	l.Must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(l.Context(), list.GetResourceVersion(),
		&cache.ListWatch{WatchFuncWithContext: resource.Watch})
	l.Must(err)
	return observer{l, watcher}
}

// effect reports whether a watch event shows the result that a benchmark waits for.
type effect func(watch.EventType, objects.Object) bool

// having matches an object that has this value at path. An empty value matches any non-empty field.
func having(path, value string) effect {
	return func(_ watch.EventType, object objects.Object) bool {
		got := objects.Field(object, path)
		return got != "" && (value == "" || got == value)
	}
}

func gone(event watch.EventType, _ objects.Object) bool { return event == watch.Deleted }

// await returns once count different objects have shown an effect.
func (o observer) await(count int, counts effect) {
	o.b.Helper()
	o.awaitWhile(count, counts, func() error { return nil })
}

// awaitWhile is like await, but runs work concurrently, so that watch events are consumed as they arrive.
func (o observer) awaitWhile(count int, counts effect, work func() error) {
	o.b.Helper()
	worked, stuck := make(chan error, 1), time.NewTimer(standstill)
	go func() { worked <- work() }()
	for seen, working := map[types.UID]bool{}, true; working || len(seen) < count; {
		select {
		case err := <-worked:
			o.Must(err)
			working = false
		case event := <-o.ResultChan():
			object, ok := event.Object.(objects.Object)
			if !ok {
				o.b.Fatalf("the watch ended: %v", event.Object)
			}
			if counts(event.Type, object) && !seen[object.GetUID()] {
				seen[object.GetUID()] = true
				stuck.Reset(standstill)
			}
		case <-stuck.C:
			o.b.Fatalf("%d of %d objects have shown the effect, and no other for %s", len(seen), count, standstill)
		}
	}
}

// timeEdit returns the milliseconds from an edit until its message is in the observed ConfigMaps.
func (o observer) timeEdit(edit func(message string)) float64 {
	o.b.Helper()
	return o.timeEditOf(1, edit)
}

// timeEditOf is timeEdit for a message that reaches count ConfigMaps.
func (o observer) timeEditOf(count int, edit func(message string)) float64 {
	o.b.Helper()
	message := "m" + rand.String(8)
	return 1000 * seconds(func() {
		edit(message)
		o.await(count, having("data.message", message))
	})
}

// editing returns an edit of a Widget's message.
func (l lab) editing(ref string) func(string) {
	return func(message string) { l.Patch(ref, "spec: {message: "+message+"}") }
}
