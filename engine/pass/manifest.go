package pass

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// MaxDepth is how many generations of children there may be, so that a rule that watches its own children ends.
const MaxDepth = 8

// draft is a child as an action renders it.
type draft struct {
	action   *rules.Action
	ref      object.Ref
	manifest map[string]any
	mark     marks.Child
	// update says that an existing child may be written.
	update bool
}

func (p *pass) draft(action *rules.Action, e *env) (*draft, error) {
	cluster, err := p.cluster(action.Cluster, e)
	if err != nil {
		return nil, err
	}
	rendered, err := action.Child.Manifest.Render(e)
	if err != nil {
		return nil, err
	}
	manifest, _ := rendered.(map[string]any)
	d := &draft{action: action, manifest: maps.Clone(manifest), ref: object.Ref{
		Cluster: cluster, Name: scalarAt(manifest, "metadata", "name"), Namespace: scalarAt(manifest, "metadata", "namespace"),
		Kind: kindOf(manifest),
	}}
	if err := d.check(); err != nil {
		return nil, err
	}
	resource, err := p.world.Resource(p.ctx, cluster, d.ref.Kind)
	if err != nil {
		return nil, err
	}
	if err := p.place(d, resource); err != nil {
		return nil, err
	}
	if err := p.tidy(d, resource); err != nil {
		return nil, err
	}
	if err := p.draftMark(d, e); err != nil {
		return nil, err
	}
	d.update, err = p.holds(action.Child.Update, e)
	return d, prefix("update", err)
}

func scalarAt(value any, path ...string) string {
	text, _ := jsonvalue.Text(fields.Path(path).Get(value))
	return text
}

// kindOf reads the kind of a manifest or of an owner reference.
func kindOf(value any) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.TextAt(value, "apiVersion"), object.TextAt(value, "kind"))
}

func (d *draft) check() error {
	kind, options := d.ref.Kind, d.action.Child
	switch {
	case kind.Kind == "" || kind.Version == "":
		return errors.New("the manifest must be a map with apiVersion and kind")
	case d.ref.Name == "":
		return fmt.Errorf("the %s has no metadata.name", kind.Kind)
	case !options.AnyKind && !slices.Contains(options.Kinds, kind):
		return fmt.Errorf("%s of %s is not among the action's kinds", kind.Kind, kind.GroupVersion())
	case kind.GroupKind() == schema.GroupKind{Group: "batch", Kind: "Job"} && fields.Path{"spec", "ttlSecondsAfterFinished"}.Get(d.manifest) != nil:
		return errors.New("a Job child may not set ttlSecondsAfterFinished: it would be made again, and run for ever")
	}
	return checkReserved(nil, d.manifest)
}

// checkReserved refuses a change to one of the engine's own labels and annotations.
func checkReserved(before, after map[string]any) error {
	for _, section := range [...]string{"labels", "annotations"} {
		path := fields.Path{"metadata", section}
		was, _ := path.Get(before).(map[string]any)
		is, _ := path.Get(after).(map[string]any)
		for _, entries := range [...]map[string]any{was, is} {
			for key := range entries {
				if rules.IsReserved(key) && !jsonvalue.Equal(was[key], is[key]) {
					return fmt.Errorf("metadata.%s: %s is the engine's own, and no action may write it", section, key)
				}
			}
		}
	}
	return nil
}

// place settles the child's namespace.
func (p *pass) place(d *draft, resource object.Resource) error {
	options, confined := d.action.Child, p.ref.Namespace != "" && !d.action.Child.AnyNamespace
	switch {
	case !resource.Namespaced && confined && options.ComputedKind:
		return fmt.Errorf("%s is cluster-scoped, which a computed manifest may be only with anyNamespace: true", d.ref.Kind.Kind)
	case !resource.Namespaced:
		d.ref.Namespace = ""
	case d.ref.Namespace == "" && options.Manifest.Field("metadata", "namespace") != nil:
		return errors.New("metadata.namespace is empty")
	case d.ref.Namespace == "":
		if d.ref.Namespace = p.homeNamespace(); d.ref.Namespace == "" {
			return fmt.Errorf("%s has no namespace, so its %s must state one", p.ref, d.ref.Kind.Kind)
		}
	case confined && d.ref.Namespace != p.ref.Namespace:
		return fmt.Errorf("%s is outside the parent's namespace, which a computed manifest may be only with anyNamespace: true", d.ref)
	}
	if d.ref.Unversioned() == p.ref.Unversioned() {
		return fmt.Errorf("%s cannot be its own child; use patch", d.ref)
	}
	return nil
}

// tidy takes out what belongs to the server, as a copy of a live object holds it.
func (p *pass) tidy(d *draft, resource object.Resource) error {
	metadata := maps.Clone(d.manifest["metadata"].(map[string]any))
	for _, key := range [...]string{
		"namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
	} {
		delete(metadata, key)
	}
	if metadata["name"] = d.ref.Name; d.ref.Namespace != "" {
		metadata["namespace"] = d.ref.Namespace
	}
	if d.manifest["metadata"] = metadata; resource.HasStatus {
		delete(d.manifest, "status")
	}
	return p.encodeSecret(d.ref, d.manifest)
}

// encodeSecret moves a Secret's stringData into data, where the server tracks who wrote each key.
func (p *pass) encodeSecret(ref object.Ref, manifest map[string]any) error {
	if ref.Kind.GroupKind() != secretKind {
		return nil
	}
	if plain, ok := manifest["stringData"].(map[string]any); ok {
		data := copyOf(manifest["data"])
		for key, value := range plain {
			if value == nil {
				continue
			}
			text, err := jsonvalue.Text(value)
			if err != nil {
				return fmt.Errorf("stringData.%s is not text", key)
			}
			data[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
		manifest["data"] = data
		delete(manifest, "stringData")
	}
	p.secrets.addData(manifest)
	return nil
}

// copyOf gives a map to change: a copy of the value, or an empty one.
func copyOf(value any) map[string]any {
	entries, _ := value.(map[string]any)
	copied := make(map[string]any, len(entries)+1)
	maps.Copy(copied, entries)
	return copied
}

func (p *pass) draftMark(d *draft, e *env) (err error) {
	d.mark = marks.Child{Claim: p.signer.Claim(p.rule.Name, p.object), Action: d.action.Name}
	if above, _ := p.signer.ReadChild(p.object); above != nil {
		if d.mark.Depth = above.Depth + 1; d.mark.Depth >= MaxDepth {
			return fmt.Errorf("%s would have more than %d ancestors, which is the limit: does the rule watch its own children?", d.ref, MaxDepth)
		}
	}
	if d.mark.Reclaim, err = d.reclaim(e); err != nil {
		return prefix("reclaim", err)
	}
	// The garbage collector would take a finalizer's own child from a parent that is deleted in the foreground.
	d.mark.Owned = d.mark.Reclaim != marks.Keep && d.ref.Cluster == "" && p.object.Deleting.IsZero() &&
		(p.ref.Namespace == "" || p.ref.Namespace == d.ref.Namespace)
	if key := d.action.Child.Key; key != nil {
		value, err := key.Render(e)
		if err != nil {
			return prefix("key", err)
		}
		if d.mark.Key, err = p.signer.Digest(value); err != nil {
			return err
		}
	}
	if !d.action.Child.Once {
		d.mark.Manifest, err = p.signer.Digest(d.manifest)
	}
	return err
}

func (d *draft) reclaim(e *env) (marks.Reclaim, error) {
	if t := d.action.Child.Reclaim; t != nil {
		value, err := t.Render(e)
		if err != nil {
			return "", err
		}
		if value != nil {
			text, _ := value.(string)
			if reclaim := marks.Reclaim(text); reclaim == marks.Delete || reclaim == marks.WithParent || reclaim == marks.Keep {
				return reclaim, nil
			}
			return "", fmt.Errorf("it is %v, and must be delete, withParent or keep", value)
		}
	}
	if rules.KeptByDefault(d.ref.Kind.GroupKind()) {
		return marks.Keep, nil
	}
	return marks.Delete, nil
}

// marked gives the manifest with the engine's label, mark and owner reference.
func (p *pass) marked(d *draft) (map[string]any, error) {
	metadata := copyOf(d.manifest["metadata"])
	if err := p.addMarks(metadata, d.ref, d.mark); err != nil {
		return nil, err
	}
	manifest := maps.Clone(d.manifest)
	manifest["metadata"] = metadata
	return manifest, nil
}

// addMarks changes metadata so that it carries a mark, and has a reference to the parent only if the mark says so.
func (p *pass) addMarks(metadata map[string]any, ref object.Ref, mark marks.Child) error {
	sealed, err := p.signer.SealChild(ref, mark)
	if err != nil {
		return err
	}
	labels, annotations := copyOf(metadata["labels"]), copyOf(metadata["annotations"])
	labels[marks.InstanceLabel], annotations[marks.ChildAnnotation] = p.signer.Instance(), sealed
	metadata["labels"], metadata["annotations"] = labels, annotations

	parent := mark.Parent
	owners := slices.DeleteFunc(asList(metadata["ownerReferences"]), func(owner any) bool {
		kind := kindOf(owner)
		return ref.Cluster == "" && kind.GroupKind() == parent.Ref().Kind.GroupKind() && object.TextAt(owner, "name") == parent.Name
	})
	if mark.Owned {
		controlled := slices.ContainsFunc(owners, func(owner any) bool { return fields.Path{"controller"}.Get(owner) == true })
		owners = append(owners, map[string]any{
			"apiVersion": parent.APIVersion, "kind": parent.Kind, "name": parent.Name, "uid": string(parent.UID), "controller": !controlled,
		})
	}
	if delete(metadata, "ownerReferences"); len(owners) > 0 {
		metadata["ownerReferences"] = owners
	}
	return nil
}
