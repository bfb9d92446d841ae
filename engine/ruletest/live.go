package ruletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/rules/openapi"
)

// Live says where tests run on real clusters.
type Live struct {
	Cluster *rest.Config
	// Remotes gives the clusters behind names of spec.clusters. Any other name leads to Cluster.
	Remotes map[string]*rest.Config
	// RBAC runs the engine with the least permissions that its rules need, and not with the user's.
	RBAC bool
	// Timeout bounds each wait.
	Timeout time.Duration
}

// RunLive plays the test with the real engine. It changes only objects that
// the test makes, and deletes them afterwards, also when the context ends first.
func (t *Test) RunLive(ctx context.Context, live Live) Result {
	return t.result(func(j *journal) (failures []Failure) {
		on := &onCluster{Live: live, instance: "test-" + rand.String(8), clusters: map[string]*cluster{}}
		if err := on.prepare(ctx, t, j); err != nil {
			failures = []Failure{failureAt(t.Position, "%v", err)}
		} else {
			failures = t.play(ctx, on, j)
		}
		if err := on.cleanUp(context.WithoutCancel(ctx)); err != nil {
			failures = append(failures, failureAt(t.Position, "cleaning up: %v", err))
		}
		return failures
	})
}

// onCluster is a stage with real clusters behind it.
type onCluster struct {
	Live
	liveEngine
	instance string
	// home is the engine's namespace.
	home string
	// clusters goes by name, where "" is the engine's own. Several names may lead to one.
	clusters map[string]*cluster
}

// cluster is a fence, and the user's client within it.
type cluster struct {
	*fence
	client *kube.Client
}

func (s *onCluster) connect(ctx context.Context, config *rest.Config) (*cluster, error) {
	outside, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	if err := outside.Ping(ctx); err != nil {
		return nil, err
	}
	c := &cluster{fence: newFence(outside)}
	c.client, err = c.fence.client(config, &s.activity)
	return c, err
}

// prepare gives the clusters what the engine and the test's steps need.
func (s *onCluster) prepare(ctx context.Context, t *Test, j *journal) error {
	own, err := s.connect(ctx, s.Cluster)
	if err != nil {
		return err
	}
	s.clusters[""], s.home = own, "windvane-"+s.instance
	for _, crd := range definitions(t.rules) {
		own.defined = append(own.defined, (&unstructured.Unstructured{Object: crd}).GetName())
	}
	for _, rule := range t.rules {
		own.finalizers = append(own.finalizers, pass.FinalizerName(s.instance, rule))
	}
	if err := s.create(ctx, coreRef("Namespace", "", "", s.home), map[string]any{}); err != nil {
		return fmt.Errorf("cannot make a namespace for the engine: %w", err)
	}
	for name, namespaces := range t.clusters {
		if err := s.addRemote(ctx, name, namespaces); err != nil {
			return fmt.Errorf("cluster %s: %w", name, err)
		}
	}
	for name := range s.clusters {
		for _, crd := range t.crds {
			if err := s.install(ctx, name, crd); err != nil {
				return err
			}
		}
	}
	client := own.client
	if s.RBAC {
		client, err = s.leastPrivileged(ctx, t)
	}
	s.configure(t, j, client)
	return err
}

// addRemote makes a cluster's Secret. It holds no credentials: the engine is handed the fenced client.
func (s *onCluster) addRemote(ctx context.Context, name string, namespaces []string) error {
	remote := s.clusters[""]
	if config := s.Remotes[name]; config != nil {
		var err error
		if remote, err = s.connect(ctx, config); err != nil {
			return err
		}
	}
	s.clusters[name] = remote
	return s.create(ctx, coreRef("Secret", "", s.home, name), map[string]any{
		"metadata":   map[string]any{"annotations": map[string]any{marks.Namespaces: strings.Join(namespaces, ",")}},
		"stringData": map[string]any{"kubeconfig": "# a stand-in, made by windvane test"},
	})
}

// install makes a CRD unless it is there, and waits until its kinds are served.
func (s *onCluster) install(ctx context.Context, cluster string, crd map[string]any) error {
	manifest := unstructured.Unstructured{Object: crd}
	ref := object.Ref{Cluster: cluster, Kind: manifest.GroupVersionKind(), Name: manifest.GetName()}
	existing, err := s.get(ctx, ref)
	if err == nil && existing == nil {
		err = s.create(ctx, ref, crd)
	}
	if err != nil {
		return fmt.Errorf("cannot install %s: %w", ref, err)
	}
	// The loader has read it.
	served, _ := openapi.FromCRD(crd)
	for kind := range served {
		if err := s.await(ctx, func() error { _, err := s.clusters[cluster].client.Resource(ctx, kind); return err }); err != nil {
			return err
		}
	}
	return nil
}

// await repeats a check until it passes, and gives its last error if that takes too long.
func (s *onCluster) await(ctx context.Context, check func() error) (last error) {
	if wait.PollUntilContextTimeout(ctx, pollTime, s.Timeout, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		return cmp.Or(ctx.Err(), last)
	}
	return nil
}

func (s *onCluster) cleanUp(ctx context.Context) error {
	err := s.stop()
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	// A fence forgets what it has cleaned up, so it does not matter that two names lead to one.
	for _, name := range slices.Sorted(maps.Keys(s.clusters)) {
		err = errors.Join(err, s.clusters[name].cleanUp(ctx, s.instance))
	}
	return err
}

// scope hides from the rules all that the test did not make, and the engine's own namespace.
func (s *onCluster) scope(ctx context.Context, ref object.Ref) bool {
	home := ref.Namespace == s.home || ref == coreRef("Namespace", ref.Cluster, "", s.home)
	return !home && s.clusters[ref.Cluster] != nil && s.clusters[ref.Cluster].holds(ctx, ref)
}

func (s *onCluster) hasStatus(ctx context.Context, ref object.Ref) (bool, error) {
	resource, err := s.clusters[ref.Cluster].outside.Resource(ctx, ref.Kind)
	return resource.HasStatus, err
}

func (s *onCluster) get(ctx context.Context, ref object.Ref) (map[string]any, error) {
	client := s.clusters[ref.Cluster].outside
	request, err := locate(ctx, client, ref)
	if err != nil {
		return nil, err
	}
	found, err := fetch(ctx, client, request)
	return found.Value(), err
}

func (s *onCluster) write(ctx context.Context, ref object.Ref, shape func(*kube.Request), body map[string]any) error {
	client := s.clusters[ref.Cluster].client
	request, err := locate(ctx, client, ref)
	if err != nil {
		return err
	}
	request.Query = url.Values{"fieldManager": {"windvane-" + s.instance}, "fieldValidation": {metav1.FieldValidationStrict}}
	shape(&request)
	return do(ctx, client, request, body)
}

func (s *onCluster) create(ctx context.Context, ref object.Ref, body map[string]any) error {
	manifest := unstructured.Unstructured{Object: withoutNulls(body)}
	manifest.SetGroupVersionKind(ref.Kind)
	manifest.SetName(ref.Name)
	return s.write(ctx, ref, func(r *kube.Request) { r.Method, r.Name = http.MethodPost, "" }, manifest.Object)
}

// withoutNulls gives a copy that means the same in a new object as the body does in a merge patch.
func withoutNulls(body map[string]any) map[string]any {
	copied := map[string]any{}
	for key, value := range body {
		if entries, ok := value.(map[string]any); ok {
			copied[key] = withoutNulls(entries)
		} else if value != nil {
			copied[key] = value
		}
	}
	return copied
}

func (s *onCluster) patch(ctx context.Context, ref object.Ref, subresource string, body map[string]any) error {
	return s.write(ctx, ref, func(r *kube.Request) {
		r.Method, r.Subresource, r.ContentType = http.MethodPatch, subresource, string(types.MergePatchType)
	}, body)
}

func (s *onCluster) delete(ctx context.Context, ref object.Ref) error {
	return s.write(ctx, ref, func(r *kube.Request) { r.Method, r.Query = http.MethodDelete, nil },
		map[string]any{"propagationPolicy": metav1.DeletePropagationBackground})
}

func (s *onCluster) patience() time.Duration { return s.Timeout }
