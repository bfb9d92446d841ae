package ruletest

import (
	"context"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/world/fakecluster"
)

// manager is the field manager of the writes that a test's steps make.
const manager = "windvane-test"

// Run runs the test against an in-memory cluster. Several tests may run concurrently.
func (t *Test) Run(ctx context.Context) Result {
	return t.result(func(j *journal) []Failure {
		engine, err := fakecluster.New(t.memoryConfig(j))
		if err != nil {
			return []Failure{failureAt(t.Position, "%v", err)}
		}
		return t.play(ctx, inMemory{engine}, j)
	})
}

// inMemory is an environment that is backed by fake clusters.
type inMemory struct{ *fakecluster.Engine }

func (t *Test) memoryConfig(j *journal) fakecluster.Config {
	clusters := map[string]string{}
	for name, namespaces := range t.clusters {
		clusters[name] = strings.Join(namespaces, ",")
	}
	return fakecluster.Config{
		Rules: t.rules, CRDs: slices.Concat(t.assumed, t.crds), Clusters: clusters,
		Now: t.now, Send: j.send, Observe: j.observe, StateChanged: j.noteState,
		MergeCRD: func(stored, definition map[string]any) (map[string]any, error) {
			merged, err := crd.Merge(stored, definition)
			return merged.CRD, err
		},
	}
}

func (m inMemory) hasStatus(_ context.Context, ref object.Ref) (bool, error) {
	resource, err := m.Server(ref.Cluster).Resource(ref.Kind)
	return resource.HasStatus, err
}

func (m inMemory) get(_ context.Context, ref object.Ref) (map[string]any, error) {
	return m.Server(ref.Cluster).Get(ref).Value(), nil
}

func (m inMemory) create(_ context.Context, ref object.Ref, body map[string]any) error {
	return m.Server(ref.Cluster).Create(ref, body, manager)
}

func (m inMemory) patch(_ context.Context, ref object.Ref, subresource string, body map[string]any) error {
	return m.Server(ref.Cluster).Patch(ref, subresource, body, manager)
}

func (m inMemory) delete(_ context.Context, ref object.Ref) error {
	return m.Server(ref.Cluster).Delete(ref)
}

func (m inMemory) rollout(_ context.Context, rule string) (*progress.Rollout, error) {
	return m.Rollout(rule), nil
}

func (m inMemory) command(_ context.Context, rule string, command progress.Command) error {
	m.Command(rule, command)
	return nil
}

func (m inMemory) start(context.Context) error { return m.Start() }

func (m inMemory) stop() error {
	m.Stop()
	return nil
}

func (inMemory) patience() time.Duration { return 0 }
