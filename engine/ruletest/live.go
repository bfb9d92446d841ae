package ruletest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/object/merge"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/ruletest/writeguard"
	"windvane.dev/windvane/rules/openapi"
)

// Live configures running tests on real clusters.
type Live struct {
	Cluster *rest.Config
	// Remotes holds the cluster for each name in spec.clusters. A name that is not here uses Cluster.
	Remotes map[string]*rest.Config
	// RBAC runs the engine with only the permissions that its rules need, instead of the user's.
	RBAC bool
	// Timeout bounds each wait.
	Timeout time.Duration
}

// RunLive runs the test with the real engine on a cluster. It changes only objects that the test creates, and deletes
// them afterwards, even if the context is cancelled.
func (t *Test) RunLive(ctx context.Context, live Live) Result {
	return t.result(func(j *journal) (failures []Failure) {
		on := &onCluster{Live: live, instance: "test-" + rand.String(8), clusters: map[string]*cluster{}}
		on.rules = newLiveRules(t.rules)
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

// onCluster is an environment that is backed by real clusters.
type onCluster struct {
	Live
	liveEngine
	instance string
	// home is the engine's namespace.
	home string
	// clusters holds the clusters by name, where "" is the engine's own. Several names may refer to the same cluster.
	clusters map[string]*cluster
}

// cluster is a write guard, and a client with the user's credentials that writes through it.
type cluster struct {
	*writeguard.Guard
	client *kube.Client
}

func (s *onCluster) connect(ctx context.Context, config *rest.Config) (*cluster, error) {
	unguarded, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	if err := unguarded.Ping(ctx); err != nil {
		return nil, err
	}
	c := &cluster{Guard: writeguard.New(unguarded)}
	c.client, err = c.Client(config, s.activity.during)
	return c, err
}

// prepare connects to the clusters, and creates the namespace, Secrets, CRDs and permissions that the engine needs.
func (s *onCluster) prepare(ctx context.Context, t *Test, j *journal) error {
	own, err := s.connect(ctx, s.Cluster)
	if err != nil {
		return err
	}
	s.clusters[""] = own
	s.home = "windvane-" + s.instance
	for _, crd := range definitions(t.allRevisions()) {
		own.DefinedCRDs = append(own.DefinedCRDs, object.TextAt(crd, "metadata", "name"))
	}
	for _, rule := range t.allRevisions() {
		own.Finalizers = append(own.Finalizers, pass.FinalizerName(s.instance, rule))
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

// addRemote creates the Secret of a remote cluster. It holds no credentials, because the engine is given the guarded
// client directly.
func (s *onCluster) addRemote(ctx context.Context, name string, namespaces []string) error {
	remote := s.clusters[""]
	if config := s.Remotes[name]; config != nil {
		var err error
		if remote, err = s.connect(ctx, config); err != nil {
			return err
		}
	}
	s.clusters[name] = remote
	secret := coreRef("Secret", "", s.home, name)
	if namespace, name, elsewhere := strings.Cut(name, "/"); elsewhere {
		secret.Namespace, secret.Name = namespace, name
		if err := (run{environment: s}).needNamespace(ctx, secret); err != nil {
			return err
		}
	}
	return s.create(ctx, secret, map[string]any{
		"metadata":   map[string]any{"annotations": map[string]any{marks.Namespaces: strings.Join(namespaces, ",")}},
		"stringData": map[string]any{"kubeconfig": "# a stand-in, made by windvane test"},
	})
}

// install creates a CRD unless it exists, and waits until its kinds are served.
func (s *onCluster) install(ctx context.Context, cluster string, crd map[string]any) error {
	ref := object.Ref{Cluster: cluster, Kind: merge.KindOf(crd), Name: object.TextAt(crd, "metadata", "name")}
	existing, err := s.get(ctx, ref)
	if err == nil && existing == nil {
		err = s.create(ctx, ref, crd)
	}
	if err != nil {
		return fmt.Errorf("cannot install %s: %w", ref, err)
	}
	// The CRD was validated when the test was loaded.
	served, _ := openapi.FromCRD(crd)
	for kind := range served {
		isServed := func() error {
			_, err := s.clusters[cluster].client.Resource(ctx, kind)
			return err
		}
		if err := s.await(ctx, isServed); err != nil {
			return err
		}
	}
	return nil
}

// await polls a check until it passes, and returns its last error on timeout.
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
	// A guard forgets what it has cleaned up, so cleaning the same cluster twice is harmless.
	for _, name := range slices.Sorted(maps.Keys(s.clusters)) {
		err = errors.Join(err, s.clusters[name].CleanUp(ctx, s.instance))
	}
	return err
}

// scope reports whether the rules may see an object. They see only what the test created, except for the engine's
// namespace.
func (s *onCluster) scope(ctx context.Context, ref object.Ref) bool {
	home := ref.Namespace == s.home || ref == coreRef("Namespace", ref.Cluster, "", s.home)
	return !home && s.clusters[ref.Cluster] != nil && s.clusters[ref.Cluster].Owns(ctx, ref)
}

func (s *onCluster) hasStatus(ctx context.Context, ref object.Ref) (bool, error) {
	resource, err := s.clusters[ref.Cluster].Unguarded.Resource(ctx, ref.Kind)
	return resource.HasStatus, err
}

// resourceClient returns the dynamic client for the kind and the namespace of a reference.
func resourceClient(ctx context.Context, client *kube.Client, ref object.Ref) (dynamic.ResourceInterface, error) {
	resource, err := client.Resource(ctx, ref.Kind)
	return client.DynamicFor(resource, ref.Namespace), err
}

func (s *onCluster) get(ctx context.Context, ref object.Ref) (map[string]any, error) {
	objects, err := resourceClient(ctx, s.clusters[ref.Cluster].Unguarded, ref)
	if err != nil {
		return nil, err
	}
	found, err := writeguard.Get(ctx, objects, ref.Name)
	return found.Value(), err
}

func (s *onCluster) create(ctx context.Context, ref object.Ref, body map[string]any) error {
	// Patching nothing drops the null values, so that null means "absent" in a create just as in a merge patch.
	manifest := unstructured.Unstructured{Object: merge.Patch(nil, body)}
	manifest.SetGroupVersionKind(ref.Kind)
	manifest.SetName(ref.Name)
	objects, err := resourceClient(ctx, s.clusters[ref.Cluster].client, ref)
	if err != nil {
		return err
	}
	_, err = objects.Create(ctx, &manifest, metav1.CreateOptions{
		FieldManager:    "windvane-" + s.instance,
		FieldValidation: metav1.FieldValidationStrict,
	})
	return err
}

func (s *onCluster) patch(ctx context.Context, ref object.Ref, subresource string, body map[string]any) error {
	objects, err := resourceClient(ctx, s.clusters[ref.Cluster].client, ref)
	if err != nil {
		return err
	}
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: "windvane-" + s.instance, FieldValidation: metav1.FieldValidationStrict}
	_, err = objects.Patch(ctx, ref.Name, types.MergePatchType, data, options, strings.Fields(subresource)...)
	return err
}

func (s *onCluster) delete(ctx context.Context, ref object.Ref) error {
	objects, err := resourceClient(ctx, s.clusters[ref.Cluster].client, ref)
	if err != nil {
		return err
	}
	return objects.Delete(ctx, ref.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

func (s *onCluster) patience() time.Duration { return s.Timeout }
