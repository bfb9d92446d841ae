package plan

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// Input is an object that a plan takes as applied.
type Input struct {
	Object Name `json:"object"`
	// Edit is New, Changed or Unchanged.
	Edit string `json:"edit"`
}

// ManifestError holds the errors in the manifests of Options.With.
type ManifestError struct{ Errors []*rules.Error }

func (e *ManifestError) Error() string { return e.Errors[0].Error() }

// inputReader works out the objects that the manifests of Options.With stand for.
type inputReader struct{ *planContext }

// manifest is one document of Options.With, and what has become of it.
type manifest struct {
	rules.Document
	ref object.Ref
	// ignored is true for a RuleTest, and for a rule whose file is among the rule paths too.
	ignored bool
	// unused says why the manifest is left out, if it is.
	unused string
	err    *rules.Error
	edit   string
	result *object.Object
}

// read adds the new and changed objects to the pending writes, and lists all manifests in the plan.
func (r inputReader) read(ctx context.Context, plan *Plan) error {
	manifests := make([]manifest, len(r.options.With))
	workqueue.ParallelizeUntil(ctx, impact.Workers, len(manifests), func(i int) {
		m := &manifests[i]
		m.Document = r.options.With[i]
		if err := r.resolve(ctx, m, i); err != nil {
			positioned, _ := errors.AsType[*rules.Error](err)
			m.err = cmp.Or(positioned, m.ErrorAt([]string{"kind"}, err.Error()))
		}
	})
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var errs []*rules.Error
	first := map[object.Ref]rules.Position{}
	for _, m := range manifests {
		key := m.ref.Unversioned()
		earlier, repeated := first[key]
		switch {
		case m.ignored:
		case m.err != nil:
			errs = append(errs, m.err)
		case m.unused != "":
			plan.Unused = append(plan.Unused, unusedManifest(m.Document, m.unused))
		case repeated:
			errs = append(errs, m.ErrorAt([]string{"metadata", "name"}, fmt.Sprintf("%s is also at %s", m.ref, earlier)))
		default:
			first[key] = m.Position
			plan.With = append(plan.With, Input{Object: nameOf(m.ref), Edit: m.edit})
			if m.edit != Unchanged {
				r.pending.put(m.result)
			}
		}
	}
	if errs != nil {
		return &ManifestError{Errors: errs}
	}
	return nil
}

// resolve fills in a manifest. index tells it from the others.
func (r inputReader) resolve(ctx context.Context, m *manifest, index int) error {
	m.ref = object.Ref{Kind: merge.KindOf(m.Value), Name: object.TextAt(m.Value, "metadata", "name")}
	switch {
	case len(m.Errors) > 0:
		return m.Errors[0]
	case m.ref.Kind.Group == rules.Group:
		m.ignored = m.ref.Kind.Kind == "RuleTest" || r.options.isRuleFile(m.File)
		if m.ignored {
			return nil
		}
		return m.ErrorAt([]string{"kind"}, "--with takes objects for the rules to read: name this file before --with")
	case !r.isRead(m.ref.Kind.GroupKind()):
		m.unused = "no rule watches or looks up that kind"
		return nil
	case m.ref.Name == "":
		return m.ErrorAt([]string{"metadata", "name"}, "metadata.name must be set, and be text")
	}
	resource, described, err := r.describe(ctx, m.ref.Kind)
	if err != nil {
		return err
	}
	if resource.Namespaced {
		m.ref.Namespace = cmp.Or(merge.ScalarAt(m.Value, "metadata", "namespace"), r.options.Namespace)
	}
	if !r.pool.Visible(m.ref) {
		m.unused = "it is outside the instance's --namespaces"
		return nil
	}
	if path := unknownField(m.Value, described); path != nil {
		return m.ErrorAt(path, fmt.Sprintf("%s has no field %s", m.ref.Kind.Kind, fields.Path(path)))
	}
	stored, err := r.get(ctx, resource, m.ref)
	if deniesSecrets(err) {
		m.unused = "you may not read Secrets"
		return nil
	} else if err != nil {
		return err
	}
	value := declared(m, resource)
	if stored != nil {
		value = applied(stored, value, described)
	}
	value = runtime.DeepCopyJSON(value)
	described.SetDefaults(value, fields.All())
	if r.options.Server {
		if value, err = r.tryOnServer(ctx, m.ref, stored, value); err != nil {
			return err
		}
	}
	return m.setResult(stored, value, index, r.instance.Now)
}

// isRead reports whether the objects of a kind can be inputs of one of the rules.
func (r inputReader) isRead(kind schema.GroupKind) bool {
	return kind == namespaceKind || slices.ContainsFunc(r.files.Rules, func(rule *rules.Rule) bool {
		return rule.SourceOf(kind) != nil || rule.LooksUp(kind)
	})
}

// describe returns the resource and the schema of a kind. What the files define comes before the cluster's.
func (r inputReader) describe(
	ctx context.Context, kind schema.GroupVersionKind,
) (object.Resource, *openapi.Schema, error) {
	if known, found := r.files.Kind(kind); found {
		return resourceOf(kind, known.Info), known.Schema, nil
	}
	resource, err := r.instance.Client.Resource(ctx, kind)
	if err != nil {
		return resource, nil, err
	}
	described, err := r.instance.Client.Schema(ctx, kind)
	return resource, cmp.Or(described, openapi.Any()), err
}

// get returns the stored object, or nil if there is none, or its kind is yet to be defined.
func (r inputReader) get(ctx context.Context, resource object.Resource, ref object.Ref) (*object.Object, error) {
	found, err := r.instance.Client.DynamicFor(resource, ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || kube.IsUnknownPath(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return object.FromValue("", found.Object)
}

// declared returns what a manifest sets. A file that was exported from a cluster also has the server's own fields.
func declared(m *manifest, resource object.Resource) map[string]any {
	metadata := map[string]any{"name": m.ref.Name}
	if resource.Namespaced {
		metadata["namespace"] = m.ref.Namespace
	}
	for _, key := range [...]string{"labels", "annotations", "finalizers", "ownerReferences"} {
		metadata[key] = fields.Path{"metadata", key}.Get(m.Value)
	}
	value := merge.CopyMap(m.Value)
	value["metadata"] = metadata
	if resource.HasStatus {
		delete(value, "status")
	}
	if stringData, isMap := value["stringData"].(map[string]any); isMap && redact.IsSecret(m.ref.Kind) {
		data := merge.CopyMap(value["data"])
		for key := range stringData {
			data[key] = base64.StdEncoding.EncodeToString([]byte(merge.ScalarAt(stringData, key)))
		}
		value["data"], value["stringData"] = data, nil
	}
	return merge.Patch(nil, value) // This drops the nulls.
}

// tryOnServer returns an object with what the API server would change in it, or the API server's refusal.
func (r inputReader) tryOnServer(
	ctx context.Context, ref object.Ref, stored *object.Object, value map[string]any,
) (map[string]any, error) {
	if _, redefined := r.pending.kinds[ref.Kind]; redefined {
		return value, nil
	}
	server := dryRunClient{pool: r.pool}
	returned, err := server.save(ctx, ref, stored, value)
	var secrets redact.Secrets
	if redact.IsSecret(ref.Kind) {
		secrets.AddData(value)
	}
	server.warnings.Release(secrets.Text)
	switch {
	case apierrors.IsNotFound(err) && r.hasNamespace(ref.Namespace):
		return value, nil
	case err != nil:
		return nil, fmt.Errorf("the API server refuses %s: %s", ref, secrets.Text(err.Error()))
	}
	return merge.Patch(value, impact.ServerChanges(value, returned)), nil
}

// hasNamespace reports whether a Namespace is among the manifests.
func (r inputReader) hasNamespace(name string) bool {
	return slices.ContainsFunc(r.options.With, func(d rules.Document) bool {
		return merge.KindOf(d.Value).GroupKind() == namespaceKind && object.TextAt(d.Value, "metadata", "name") == name
	})
}

// setResult completes an object's metadata as the API server would, and compares it with the stored one.
func (m *manifest) setResult(stored *object.Object, value map[string]any, index int, now time.Time) (err error) {
	metadata := map[string]any{}
	if m.ref.Kind.GroupKind() == namespaceKind {
		metadata["labels"] = map[string]any{corev1.LabelMetadataName: m.ref.Name}
	}
	if stored == nil {
		m.edit = New
		metadata["uid"] = fmt.Sprintf("00000000-0000-0000-0000-%012d", index)
		metadata["resourceVersion"], metadata["generation"] = "1", int64(1)
		metadata["creationTimestamp"] = now.UTC().Format(time.RFC3339)
		m.result, err = object.FromValue("", merge.Patch(value, map[string]any{"metadata": metadata}))
		return err
	}
	before := merge.Stored(stored)
	generation, hasGeneration := fields.Path{"metadata", "generation"}.Get(before).(int64)
	if hasGeneration && !jsonvalue.Equal(merge.Content(before), merge.Content(value)) {
		metadata["generation"] = generation + 1
	}
	value = merge.Patch(value, map[string]any{"metadata": metadata})
	m.edit = Changed
	if jsonvalue.Equal(before, value) {
		m.edit = Unchanged
	}
	if m.result, err = object.FromValue("", value); err == nil {
		m.result.ResourceVersion, m.result.Created, m.result.Managed = stored.ResourceVersion, stored.Created, stored.Managed
	}
	return err
}
