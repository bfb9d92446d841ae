package pass

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// maxDepth is how many generations of children there may be. It stops a rule that watches its own children.
const maxDepth = 8

// childRenderer turns one item of an apply or create action into a desiredChild. It writes nothing.
type childRenderer struct {
	*passContext
	eval *evaluator
}

// desiredChild is a child as an action renders it.
type desiredChild struct {
	action *rules.Action
	// env is the item that the child was rendered for.
	env *env
	ref object.Ref
	// manifest is what the child must keep. It does not hold the fields of createOnly, which toCreate does.
	// toUpdate is the same as manifest, unless an update has to state some of those fields: see handOver.
	// None holds the engine's label, mark and owner reference. withMarks adds them.
	manifest, toCreate, toUpdate map[string]any
	mark                         marks.Child
	// update is the value of the action's update: whether an existing child may be changed.
	update bool
	// hasPlaceholders is true if the manifests are a draft that must not be written. withMarks renders them again.
	hasPlaceholders bool
}

func (r *childRenderer) render(action *rules.Action, e *env) (*desiredChild, error) {
	if !action.Child.IsCreate {
		return r.renderAs(nil, action, e)
	}
	return r.renderAs(&draft{}, action, e)
}

// renderAs renders a child as a draft, or in full if that is nil.
func (r *childRenderer) renderAs(as *draft, action *rules.Action, e *env) (*desiredChild, error) {
	defer func(outer *draft) { r.eval.draft = outer }(r.eval.draft)
	r.eval.draft = as
	cluster, err := r.eval.cluster(action.Cluster, e)
	if err != nil {
		return nil, err
	}
	rendered, err := action.Child.Manifest.Render(e)
	if err != nil {
		return nil, err
	}
	manifest, _ := rendered.(map[string]any)
	d := &desiredChild{action: action, env: e, manifest: maps.Clone(manifest), ref: object.Ref{
		Cluster:   cluster,
		Kind:      merge.KindOf(manifest),
		Namespace: merge.ScalarAt(manifest, "metadata", "namespace"),
		Name:      merge.ScalarAt(manifest, "metadata", "name"),
	}}
	d.hasPlaceholders = as.placeholderCount() > 0
	if err := d.validate(); err != nil {
		return nil, err
	}
	resource, err := r.World.Resource(r.ctx, cluster, d.ref.Kind)
	if err != nil {
		return nil, err
	}
	if err := r.setNamespace(d, resource); err != nil {
		return nil, err
	}
	d.dropServerFields(resource)
	if err := r.encodeStringData(d.ref, d.manifest); err != nil {
		return nil, err
	}
	d.toCreate = d.manifest
	d.manifest = merge.Omit(d.toCreate, d.createOnly())
	d.toUpdate = d.manifest
	if err := r.setMark(d, e); err != nil {
		return nil, err
	}
	d.update, err = holds(action.Child.Update, e)
	return d, prefix("update", err)
}

func (d *desiredChild) validate() error {
	kind, options := d.ref.Kind, d.action.Child
	isJob := kind.GroupKind() == schema.GroupKind{Group: "batch", Kind: "Job"}
	switch {
	case kind.Kind == "" || kind.Version == "":
		return errors.New("the manifest must be a map with apiVersion and kind")
	case d.ref.Name == "":
		return fmt.Errorf("the %s has no metadata.name", kind.Kind)
	case !options.AnyKind && !slices.Contains(options.Kinds, kind):
		return fmt.Errorf("%s of %s is not among the action's kinds", kind.Kind, kind.GroupVersion())
	case isJob && !options.Once && fields.Path{"spec", "ttlSecondsAfterFinished"}.Get(d.manifest) != nil:
		return errors.New("a Job child may not set ttlSecondsAfterFinished: it would be made again, and run for ever")
	}
	return checkReservedKeys(nil, d.manifest)
}

// checkReservedKeys refuses a change to one of the engine's own labels and annotations.
func checkReservedKeys(before, after map[string]any) error {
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

// setNamespace gives the child its default namespace. It keeps a manifest that is computed
// from a namespaced object inside that object's namespace, unless the action has anyNamespace.
func (r *childRenderer) setNamespace(d *desiredChild, resource object.Resource) error {
	const needsOption = "which a computed manifest may be only with anyNamespace: true"
	options := d.action.Child
	confined := r.Ref.Namespace != "" && !options.AnyNamespace
	switch {
	case !resource.Namespaced && confined && options.ComputedKind:
		return fmt.Errorf("%s is cluster-scoped, %s", d.ref.Kind.Kind, needsOption)
	case !resource.Namespaced:
		d.ref.Namespace = ""
	case d.ref.Namespace == "" && options.Manifest.Field("metadata", "namespace") != nil:
		return errors.New("metadata.namespace is empty")
	case d.ref.Namespace == "" && r.homeNamespace() == "":
		return fmt.Errorf("%s has no namespace, so its %s must state one", r.Ref, d.ref.Kind.Kind)
	case d.ref.Namespace == "":
		d.ref.Namespace = r.homeNamespace()
	case confined && d.ref.Namespace != r.Ref.Namespace:
		return fmt.Errorf("%s is outside the parent's namespace, %s", d.ref, needsOption)
	}
	if d.ref.Unversioned() == r.Ref.Unversioned() {
		return fmt.Errorf("%s cannot be its own child; use patch", d.ref)
	}
	return nil
}

// dropServerFields removes the fields that the API server fills in. A manifest that copies a live object has them.
func (d *desiredChild) dropServerFields(resource object.Resource) {
	metadata := maps.Clone(d.manifest["metadata"].(map[string]any))
	for _, key := range [...]string{
		"namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
	} {
		delete(metadata, key)
	}
	metadata["name"] = d.ref.Name
	if d.ref.Namespace != "" {
		metadata["namespace"] = d.ref.Namespace
	}
	d.manifest["metadata"] = metadata
	if resource.HasStatus {
		delete(d.manifest, "status")
	}
}

// encodeStringData moves a Secret's stringData into data, and notes its values for redaction.
// The server tracks the owner of each key only in data: a key dropped from stringData would stay in the Secret.
func (c *passContext) encodeStringData(ref object.Ref, manifest map[string]any) error {
	if !redact.IsSecret(ref.Kind) {
		return nil
	}
	if stringData, ok := manifest["stringData"].(map[string]any); ok {
		data := merge.CopyMap(manifest["data"])
		for key, value := range stringData {
			if value == nil {
				continue
			}
			text, err := jsonvalue.Text(value)
			if err != nil {
				return fmt.Errorf("stringData.%s is not text", key)
			}
			if data[key], err = c.memory.Base64(text); err != nil {
				return err
			}
		}
		manifest["data"] = data
		delete(manifest, "stringData")
	}
	c.secrets.AddData(manifest)
	return nil
}

// setMark computes the mark that the child must have.
func (r *childRenderer) setMark(d *desiredChild, e *env) (err error) {
	d.mark = marks.Child{Claim: r.signer.Claim(r.id.Name, r.parent), Action: d.action.Name, Item: e.itemID()}
	if parentMark, _ := r.signer.ReadChild(r.parent); parentMark != nil {
		d.mark.Depth = parentMark.Depth + 1
	}
	if d.mark.Depth >= maxDepth {
		return fmt.Errorf("%s would have more than %d ancestors, which is the limit: does the rule watch its own children?",
			d.ref, maxDepth)
	}
	if d.mark.Reclaim, err = d.renderReclaim(e); err != nil {
		return prefix("reclaim", err)
	}
	if d.mark.Shared = d.action.Child.Shared; d.mark.Shared && d.mark.Reclaim == marks.WithParent {
		return errors.New("reclaim: it is withParent, and that of a shared child must be delete or keep")
	}
	// An owner reference cannot cross a cluster or a namespace. A child of a finalizer's action gets none
	// either, because foreground deletion of the parent would delete the child before it has done its work.
	canBeOwned := d.ref.Cluster == "" && (r.Ref.Namespace == "" || r.Ref.Namespace == d.ref.Namespace)
	d.mark.Owned = canBeOwned && !d.mark.Shared && d.mark.Reclaim != marks.Keep && !isTerminating(r.parent)
	if key := d.action.Child.Key; key != nil {
		value, err := key.Render(e)
		if err != nil {
			return prefix("key", err)
		}
		if d.mark.Key, err = r.signer.Digest(value); err != nil {
			return err
		}
	}
	if managers := d.action.Child.AdoptManagers; len(managers) > 0 {
		if d.mark.Managers, err = r.signer.Digest(managers); err != nil {
			return err
		}
	}
	if !d.action.Child.IsCreate {
		d.mark.Manifest, err = r.signer.Digest(d.manifest)
	}
	return err
}

func (d *desiredChild) renderReclaim(e *env) (_ marks.Reclaim, err error) {
	var value any
	if t := d.action.Child.Reclaim; t != nil {
		if value, err = t.Render(e); err != nil {
			return "", err
		}
	}
	switch {
	case value == string(marks.Delete), value == string(marks.WithParent), value == string(marks.Keep):
		return marks.Reclaim(value.(string)), nil
	case value != nil:
		return "", fmt.Errorf("it is %v, and must be delete, withParent or keep", value)
	case rules.KeptByDefault(d.ref.Kind.GroupKind()):
		return marks.Keep, nil
	}
	return marks.Delete, nil
}

// withMarks returns one of a child's manifests with the engine's label, mark and owner reference.
func (r *childRenderer) withMarks(d *desiredChild, manifest map[string]any) (map[string]any, error) {
	if d.hasPlaceholders {
		full, err := r.renderAs(nil, d.action, d.env)
		if err != nil {
			return nil, err
		}
		// The three manifests of a create are the same.
		manifest = full.toCreate
		d.manifest, d.toCreate, d.toUpdate, d.hasPlaceholders = manifest, manifest, manifest, false
	}
	manifest = maps.Clone(manifest)
	metadata := merge.CopyMap(manifest["metadata"])
	manifest["metadata"] = metadata
	return manifest, r.addMarks(metadata, d.ref, d.mark)
}

// addMarks puts the engine's label and a mark into metadata.
// It adds or removes the owner reference to the parent, as the mark says, and keeps all other owners.
func (r *childRenderer) addMarks(metadata map[string]any, ref object.Ref, mark marks.Child) error {
	sealed, err := r.signer.SealChild(ref, mark)
	if err != nil {
		return err
	}
	setMetadataKey(metadata, "labels", marks.InstanceLabel, r.instance())
	setMetadataKey(metadata, "annotations", marks.ChildAnnotation, sealed)

	parent := mark.Parent
	owners := slices.DeleteFunc(merge.AsList(metadata["ownerReferences"]), func(owner any) bool {
		sameKind := merge.KindOf(owner).GroupKind() == parent.Ref().Kind.GroupKind()
		return ref.Cluster == "" && sameKind && object.TextAt(owner, "name") == parent.Name
	})
	if mark.Owned {
		owners = append(owners, map[string]any{
			"apiVersion": parent.APIVersion,
			"kind":       parent.Kind,
			"name":       parent.Name,
			"uid":        string(parent.UID),
			"controller": !slices.ContainsFunc(owners, isController),
		})
	}
	delete(metadata, "ownerReferences")
	if len(owners) > 0 {
		metadata["ownerReferences"] = owners
	}
	return nil
}

func isController(owner any) bool { return fields.Path{"controller"}.Get(owner) == true }

// setMetadataKey sets one label or annotation. It copies their map first, which may be shared with a rule's template.
func setMetadataKey(metadata map[string]any, section, key string, value any) {
	entries := merge.CopyMap(metadata[section])
	entries[key] = value
	metadata[section] = entries
}
