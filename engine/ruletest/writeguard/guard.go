// Package writeguard confines a live RuleTest to the objects that it creates, and deletes them afterwards.
package writeguard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

// writeTimeout limits how long a write that is in flight can delay an interrupted test.
const writeTimeout = 30 * time.Second

// Guard protects one cluster from a live test. It wraps the HTTP transport, so it sees every request of the test and
// its engine. It allows writes only to objects that the test created, and records them for CleanUp.
type Guard struct {
	// Unguarded is the user's own client, whose requests do not pass through the guard.
	Unguarded *kube.Client
	// DefinedCRDs names the CRDs that the rules define. A write to one that existed before the test becomes a dry run.
	DefinedCRDs []string
	// Finalizers names the finalizers of the rules.
	Finalizers []string
	// AllowRBAC allows creating Roles and RoleBindings in any namespace. Set it only while creating the engine's own.
	AllowRBAC bool

	// mu is held during each write, so that nobody can observe a new object before it is recorded.
	mu sync.Mutex
	// created holds the objects that the test created outside its own namespaces, including those namespaces. written
	// holds the objects that it wrote inside them.
	created map[address]types.UID
	written map[address]types.UID
	// versions holds an API version in which each resource is served.
	versions map[schema.GroupResource]string
}

// address identifies an object as a request path does.
type address struct {
	schema.GroupResource
	namespace, name string
}

func (a address) String() string {
	return a.GroupResource.String() + " " + strings.TrimPrefix(a.namespace+"/"+a.name, "/")
}

func namespaceAddress(name string) address {
	return address{GroupResource: schema.GroupResource{Resource: "namespaces"}, name: name}
}

func (a address) isCRD() bool {
	return a.GroupResource == schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
}

// New returns a guard for the cluster of a client.
func New(unguarded *kube.Client) *Guard {
	return &Guard{
		Unguarded: unguarded,
		created:   map[address]types.UID{},
		written:   map[address]types.UID{},
		versions:  map[schema.GroupResource]string{},
	}
}

// Client returns a client whose writes pass through the guard. track is called at the start of each request, and the
// function that it returns at the end.
func (g *Guard) Client(config *rest.Config, track func() (done func())) (*kube.Client, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			defer track()()
			if request.Method == http.MethodGet {
				return next.RoundTrip(request)
			}
			return g.write(next, request, strings.TrimPrefix(request.URL.Path, strings.TrimSuffix(server.Path, "/")))
		})
	})
	return kube.New(config)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// Owns reports whether the test created an object, or the namespace that it is in.
func (g *Guard) Owns(ctx context.Context, ref object.Ref) bool {
	at := namespaceAddress(ref.Namespace)
	if ref.Namespace == "" {
		resource, err := g.Unguarded.Resource(ctx, ref.Kind)
		if err != nil {
			return false
		}
		at = address{GroupResource: schema.GroupResource{Group: ref.Kind.Group, Resource: resource.Plural}, name: ref.Name}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.created[at] != ""
}

// write forwards or rejects a request that is not a GET.
func (g *Guard) write(next http.RoundTripper, request *http.Request, path string) (*http.Response, error) {
	at, version, subresource, ok := parsePath(path)
	if !ok || at.name == "" && request.Method != http.MethodPost {
		return refuse(request, "a live test makes no %s request to %s", request.Method, path)
	}
	if at.Group == "authorization.k8s.io" || at.Group == "authentication.k8s.io" {
		// Access reviews and token reviews store nothing.
		return next.RoundTrip(request)
	}
	// A write that has started must be recorded even if the test is interrupted, or it would not be cleaned up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), writeTimeout)
	defer cancel()
	request = request.Clone(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.versions[at.GroupResource] = version
	if at.namespace != "" && g.created[namespaceAddress(at.namespace)] != "" {
		return send(next, request, at, g.written, false)
	}
	return g.writeOutside(next, request, at, subresource)
}

// writeOutside handles a write to an object outside the test's namespaces. The caller holds mu.
func (g *Guard) writeOutside(
	next http.RoundTripper,
	request *http.Request,
	at address,
	subresource string,
) (*http.Response, error) {
	existing, err := g.get(request.Context(), at)
	isDefined := at.isCRD() && slices.Contains(g.DefinedCRDs, at.name)
	isGrant := g.AllowRBAC && at.Group == rbacv1.GroupName
	switch {
	case err != nil:
		return nil, err
	case existing != nil && existing.UID == g.created[at]:
	case existing != nil && isDefined && request.Method == http.MethodPatch && subresource == "":
		request.URL.RawQuery = "dryRun=All&" + request.URL.RawQuery
	case existing != nil:
		return refuse(request, "%s was there before the test, which changes only what it has made", at)
	case at.name != "" && request.Header.Get("Content-Type") != string(types.ApplyYAMLPatchType):
		// If the request were forwarded, it could hit an object that someone else has created in the meantime.
		return answer(request, apierrors.NewNotFound(at.GroupResource, at.name))
	case at.namespace != "" && at.Resource != "events" && !isGrant:
		return refuse(request, "the test has not made the namespace %s, and so puts nothing there; "+
			"use a name that the cluster does not have", at.namespace)
	}
	return send(next, request, at, g.created, true)
}

// send forwards a write, and records the object in the response. If onlyNew is true, it records it only if it was
// created.
func send(
	next http.RoundTripper,
	request *http.Request,
	at address,
	record map[address]types.UID,
	onlyNew bool,
) (*http.Response, error) {
	response, err := next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err := cmp.Or(err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	var stored struct{ Metadata metav1.ObjectMeta }
	wrote := response.StatusCode == http.StatusCreated || response.StatusCode == http.StatusOK && !onlyNew
	persisted := wrote && !request.URL.Query().Has("dryRun")
	if persisted && json.Unmarshal(body, &stored) == nil && stored.Metadata.UID != "" {
		at.name = stored.Metadata.Name
		record[at] = stored.Metadata.UID
	}
	return response, nil
}

// get returns nil if the object does not exist, or if the address has no name.
func (g *Guard) get(ctx context.Context, at address) (*object.Object, error) {
	if at.name == "" {
		return nil, nil
	}
	return Get(ctx, g.objects(at), at.name)
}

// objects returns the unguarded dynamic client for the resource and the namespace of an address.
func (g *Guard) objects(at address) dynamic.ResourceInterface {
	return g.Unguarded.Dynamic().Resource(at.WithVersion(g.versions[at.GroupResource])).Namespace(at.namespace)
}

// Get returns the whole of an object, or nil if it does not exist.
func Get(ctx context.Context, objects dynamic.ResourceInterface, name string) (*object.Object, error) {
	found, err := objects.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || kube.IsUnknownPath(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return object.FromValue("", found.Object)
}

// parsePath parses /api/VERSION or /apis/GROUP/VERSION, followed by
// [namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]].
func parsePath(path string) (at address, version, subresource string, ok bool) {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	switch {
	case len(parts) >= 3 && parts[0] == "api":
		version, parts = parts[1], parts[2:]
	case len(parts) >= 4 && parts[0] == "apis":
		at.Group, version, parts = parts[1], parts[2], parts[3:]
	default:
		return at, "", "", false
	}
	if len(parts) >= 3 && parts[0] == "namespaces" && (at.Group != "" || parts[2] != "status" && parts[2] != "finalize") {
		at.namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	at.Resource = parts[0]
	at.name = parts[1]
	return at, version, parts[2], true
}

// refuse responds with 400 Bad Request, which clients do not retry.
func refuse(request *http.Request, format string, args ...any) (*http.Response, error) {
	return answer(request, apierrors.NewBadRequest(fmt.Sprintf(format, args...)))
}

// answer responds in the API server's place, with the header without which the client takes a 404 for a proxy's.
func answer(request *http.Request, refusal *apierrors.StatusError) (*http.Response, error) {
	status := refusal.ErrStatus
	status.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
	body, err := json.Marshal(status)
	return &http.Response{
		StatusCode: int(status.Code),
		Request:    request,
		Header:     http.Header{"Content-Type": {"application/json"}, kube.AuditIDHeader: {"writeguard"}},
		Body:       io.NopCloser(bytes.NewReader(body)),
	}, err
}
