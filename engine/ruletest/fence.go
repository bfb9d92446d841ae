package ruletest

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
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

// writeTimeout bounds a write that is under way when a live test is interrupted.
const writeTimeout = 30 * time.Second

// fence stands between a live test and one cluster. Every request of the test
// and of its engine passes it, whatever code makes it. It lets a write through
// only to what the test made, and records that for the clean-up.
type fence struct {
	// outside is the user's client, which is not fenced.
	outside *kube.Client
	// defined names the CRDs that rules define. A write to one that was there before becomes a dry run.
	defined []string
	// finalizers names those of the rules.
	finalizers []string
	// granting admits new roles and bindings into any namespace. It is set only while the engine's own are made.
	granting bool

	// mu is held while an object is made outside the test's namespaces, so that nobody sees it before it is on record.
	mu sync.Mutex
	// made holds those objects, and written the ones inside.
	made    map[address]types.UID
	written map[address]types.UID
	// versions gives a version in which each resource is served.
	versions map[schema.GroupResource]string
}

// address is an object, as a URL names it.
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

func newFence(outside *kube.Client) *fence {
	return &fence{outside: outside, made: map[address]types.UID{}, written: map[address]types.UID{}, versions: map[schema.GroupResource]string{}}
}

// client gives a fenced client, whose requests count as activity.
func (f *fence) client(config *rest.Config, activity *activity) (*kube.Client, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			defer activity.during()()
			if request.Method == http.MethodGet {
				return next.RoundTrip(request)
			}
			return f.write(next, request, strings.TrimPrefix(request.URL.Path, strings.TrimSuffix(server.Path, "/")))
		})
	})
	return kube.New(config)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// holds reports whether the test made an object, or its namespace.
func (f *fence) holds(ctx context.Context, ref object.Ref) bool {
	at := namespaceAddress(ref.Namespace)
	if ref.Namespace == "" {
		resource, err := f.outside.Resource(ctx, ref.Kind)
		if err != nil {
			return false
		}
		at = address{GroupResource: schema.GroupResource{Group: ref.Kind.Group, Resource: resource.Plural}, name: ref.Name}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.made[at] != ""
}

func (f *fence) write(next http.RoundTripper, request *http.Request, path string) (*http.Response, error) {
	at, version, subresource, ok := parsePath(path)
	if !ok || at.name == "" && request.Method != http.MethodPost {
		return refuse(request, "a live test makes no %s request to %s", request.Method, path)
	}
	if at.Group == "authorization.k8s.io" || at.Group == "authentication.k8s.io" {
		// These are questions, and store nothing.
		return next.RoundTrip(request)
	}
	// A write that was begun must come on record, also when the test is interrupted.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), writeTimeout)
	defer cancel()
	request = request.Clone(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.versions[at.GroupResource] = version
	if at.namespace != "" && f.made[namespaceAddress(at.namespace)] != "" {
		return send(next, request, at, f.written, false)
	}
	existing, err := f.get(ctx, at)
	switch {
	case err != nil:
		return nil, err
	case existing != nil && existing.UID == f.made[at]:
	case existing != nil && at.isCRD() && slices.Contains(f.defined, at.name) && request.Method == http.MethodPatch && subresource == "":
		request.URL.RawQuery = "dryRun=All&" + request.URL.RawQuery
	case existing != nil:
		return refuse(request, "%s was there before the test, which changes only what it has made", at)
	case at.name != "" && request.Header.Get("Content-Type") != string(types.ApplyYAMLPatchType):
		// Sent on, it might meet an object that someone has made since.
		return answer(request, apierrors.NewNotFound(at.GroupResource, at.name))
	case at.namespace != "" && at.Resource != "events" && (!f.granting || at.Group != rbacv1.GroupName):
		return refuse(request, "the test has not made the namespace %s, and so puts nothing there; use a name that the cluster does not have", at.namespace)
	}
	return send(next, request, at, f.made, true)
}

// send makes a write, and records the object that it stored: if onlyNew, only one that it made.
func send(next http.RoundTripper, request *http.Request, at address, record map[address]types.UID, onlyNew bool) (*http.Response, error) {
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
	if wrote && !request.URL.Query().Has("dryRun") && json.Unmarshal(body, &stored) == nil && stored.Metadata.UID != "" {
		at.name = stored.Metadata.Name
		record[at] = stored.Metadata.UID
	}
	return response, nil
}

// request gives a GET request for an address.
func (f *fence) request(at address) kube.Request {
	version := schema.GroupVersionKind{Group: at.Group, Version: f.versions[at.GroupResource]}
	return kube.Request{
		Resource:  object.Resource{Kind: version, Plural: at.Resource, Namespaced: at.namespace != ""},
		Namespace: at.namespace, Name: at.name,
	}
}

// get gives nil for an object that is not there, or has no name yet.
func (f *fence) get(ctx context.Context, at address) (*object.Object, error) {
	if at.name == "" {
		return nil, nil
	}
	return fetch(ctx, f.outside, f.request(at))
}

// parsePath reads /api/VERSION or /apis/GROUP/VERSION, then [namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]].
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
	at.Resource, at.name = parts[0], parts[1]
	return at, version, parts[2], true
}

// refuse answers as the server does to a request that it will never accept.
func refuse(request *http.Request, format string, args ...any) (*http.Response, error) {
	return answer(request, apierrors.NewBadRequest(fmt.Sprintf(format, args...)))
}

func answer(request *http.Request, refusal *apierrors.StatusError) (*http.Response, error) {
	status := refusal.ErrStatus
	status.Kind, status.APIVersion = "Status", "v1"
	body, err := json.Marshal(status)
	return &http.Response{
		StatusCode: int(status.Code), Request: request,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, err
}
