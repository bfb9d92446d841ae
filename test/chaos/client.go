package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
	"windvane.dev/windvane/test/process"
)

const clock = "15:04:05.000 "

// client makes the API requests of a trial's steps, and keeps the journal that a failed trial prints.
//
// It retries each request until an outage of the API server is over. A request returns nil if the object does not
// exist, or if it is terminating and therefore accepts no new finalizer.
type client struct {
	h       *harness.Test
	journal []string
}

// note adds a line to the journal.
func (c *client) note(format string, values ...any) {
	c.journal = append(c.journal, time.Now().Format(clock)+fmt.Sprintf(format, values...))
}

// ref expands a short reference such as "ConfigMap/home/name" or "ConfigMap/home" with the trial's namespace prefix.
func (c *client) ref(short string) string {
	return strings.Replace(short, "/", "/"+c.h.Namespace+"-", 1)
}

// refOf returns the short reference of a request's object. Other kinds and namespaces than the trial's match nothing.
func (c *client) refOf(r controlplane.Request) string {
	resource, _, _ := strings.Cut(r.Resource, "/")
	kind := map[string]string{
		"widgets": "Widget", "gadgets": "Gadget", "configmaps": "ConfigMap", "secrets": "Secret", "roles": "Role",
		"serviceaccounts": "ServiceAccount",
	}[resource]
	return kind + "/" + strings.TrimPrefix(r.Namespace, c.h.Namespace+"-") + "/" + r.Name
}

// isOwnState reports whether a request is for the engine's namespace, which has its rules, ledger and status.
func (c *client) isOwnState(r *http.Request) bool {
	return strings.Contains(r.URL.Path, "/namespaces/"+c.h.Namespace+"/")
}

// windvane runs a command as the admin, so that its writes do not count as the engine's.
func (c *client) windvane(args ...string) harness.Result {
	result := c.h.Windvane(append(args, "--instance", "$INSTANCE", "-n", "$NS",
		"--kubeconfig", c.h.Cluster.Admin.Kubeconfig)...)
	c.note("windvane %s: exit status %d", strings.Join(args, " "), result.Code)
	return result
}

func (c *client) snapshot() (snapshot, error) {
	all := snapshot{}
	for _, scope := range []string{
		"Widget/home", "Gadget/home", "ConfigMap/home", "Secret/home", "Role/home", "ConfigMap/away",
		"Secret/away", "ServiceAccount/away", "Widget/fleet", "ConfigMap/fleet",
	} {
		list, err := c.h.Client.List(c.h.Context(), c.ref(scope), "")
		if err != nil {
			return nil, err
		}
		for _, item := range list {
			all[scope+"/"+item.GetName()] = c.decode(item)
		}
	}
	return all, nil
}

// decode returns the zero object for nil.
func (c *client) decode(item objects.Object) (o object) {
	if item != nil {
		c.h.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &o))
	}
	return o
}

func (c *client) get(ref string) objects.Object {
	return c.retry(func(ctx context.Context) (objects.Object, error) { return c.h.Client.Get(ctx, c.ref(ref)) })
}

// read returns the zero object if there is none.
func (c *client) read(ref string) object { return c.decode(c.get(ref)) }

// apply applies whole manifests, whose namespace defaults to the engine's.
func (c *client) apply(text string) {
	c.retry(func(ctx context.Context) (objects.Object, error) {
		_, err := c.h.Client.Apply(ctx, c.h.Expand(text))
		if err != nil {
			// Just after an outage, the API server may answer NotFound for a kind, which retry would accept.
			return nil, errors.New(err.Error())
		}
		return nil, nil
	})
}

func (c *client) put(ref, fields string) objects.Object {
	defer c.note("put %s %.240s", ref, fields)
	parsed, err := objects.Parse(fields)
	c.h.Must(err)
	return c.retry(func(ctx context.Context) (objects.Object, error) {
		return c.h.Client.Put(ctx, c.ref(ref), parsed[0])
	})
}

func (c *client) patch(ref, patch string) objects.Object {
	defer c.note("patch %s %s", ref, patch)
	return c.retry(func(ctx context.Context) (objects.Object, error) {
		return c.h.Client.Patch(ctx, c.ref(ref), patch)
	})
}

func (c *client) remove(ref string) {
	defer c.note("delete %s", ref)
	c.retry(func(ctx context.Context) (objects.Object, error) {
		return nil, c.h.Client.Delete(ctx, c.ref(ref), metav1.DeletePropagationBackground)
	})
}

// replace does what `kubectl replace` does: the object loses every annotation and finalizer that fields does not have.
// It leaves a terminating object alone, and then returns nil.
func (c *client) replace(ref, fields string) objects.Object {
	defer c.note("replace %s %.240s", ref, fields)
	parsed, err := objects.Parse(fields)
	c.h.Must(err)
	manifest := parsed[0]
	return c.retry(func(ctx context.Context) (objects.Object, error) {
		resource, name, err := c.h.Client.Locate(c.ref(ref))
		if err != nil {
			return nil, err
		}
		live, err := resource.Get(ctx, name, metav1.GetOptions{})
		if err != nil || live.GetDeletionTimestamp() != nil {
			return nil, err
		}
		manifest.SetGroupVersionKind(live.GroupVersionKind())
		manifest.SetName(name)
		manifest.SetResourceVersion(live.GetResourceVersion())
		return resource.Update(ctx, manifest, metav1.UpdateOptions{FieldManager: objects.FieldManager})
	})
}

// restore creates an object again from a copy, as a backup tool does: with a new UID and no owner references.
// Whoever creates an object manages all its fields, so it takes a second write to put back the copy's managedFields.
func (c *client) restore(ref string, backup objects.Object) objects.Object {
	defer c.note("restore %s, with %d field managers", ref, len(backup.GetManagedFields()))
	backup.SetUID("")
	backup.SetResourceVersion("")
	backup.SetOwnerReferences(nil)
	resource, _, err := c.h.Client.Locate(c.ref(ref))
	c.h.Must(err)
	restored, err := resource.Create(c.h.Context(), backup, metav1.CreateOptions{FieldManager: "restore"})
	c.h.Must(err)
	if managed := backup.GetManagedFields(); len(managed) > 0 {
		entries, err := json.Marshal(managed)
		c.h.Must(err)
		_, err = c.h.Client.Patch(c.h.Context(), c.ref(ref), "metadata: {managedFields: "+string(entries)+"}")
		c.h.Must(err)
	}
	return restored
}

func (c *client) retry(request func(context.Context) (objects.Object, error)) (result objects.Object) {
	ctx, cancel := context.WithTimeout(c.h.Context(), patience)
	defer cancel()
	c.h.Must(process.Await(ctx, func() (err error) {
		result, err = request(ctx)
		if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) && strings.Contains(err.Error(), "no new finalizers") {
			return nil
		}
		return err
	}))
	return result
}
