package pass

import (
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object/marks"
)

// holdObject puts the rule's finalizer on a matching object, in place of earlier ones.
func (p *pass) holdObject() error {
	p.memory.held = p.object.UID
	wanted := slices.DeleteFunc(slices.Clone(p.object.Finalizers), func(name string) bool { return name != p.finalizer && p.isFinalizer(name) })
	if p.finalizer != "" && !slices.Contains(wanted, p.finalizer) {
		wanted = append(wanted, p.finalizer)
	}
	annotations, err := p.holdAnnotations()
	if err != nil || slices.Equal(wanted, p.object.Finalizers) && len(annotations) == 0 {
		return err
	}
	change := Change{Effect: Recorded, Detail: "finalizer " + p.finalizer}
	if p.finalizer == "" {
		change = Change{Effect: Released, Detail: "the rule has no finalizer"}
	}
	if err := p.writeFinalizers(change, wanted, annotations); err != nil {
		return err
	}
	if p.current == nil {
		return stalef("%s is gone", p.ref)
	}
	// The actions see the object as the next pass will.
	p.see(p.current)
	p.echo(versionOf(nil, p.current), true)
	return nil
}

// holdAnnotations gives a patch that signs for the rule's finalizer, if it has actions or a name that other instances may share.
func (p *pass) holdAnnotations() (annotations map[string]any, err error) {
	annotations = p.withoutHolds()
	if f := p.rule.Finalizer; f != nil && (len(f.Actions) > 0 || f.Name != "") {
		key := marks.HoldAnnotation(p.finalizer, p.ref)
		if annotations[key], err = p.signer.SealHold(p.finalizer, p.object.UID); annotations[key] == p.object.Annotations.Get(key) {
			delete(annotations, key)
		}
	}
	return annotations, err
}

// withoutHolds gives a patch that removes what is signed for the rule's finalizers.
func (p *pass) withoutHolds() map[string]any {
	annotations := map[string]any{}
	if len(p.current.Annotations) == 0 {
		return annotations
	}
	for _, name := range p.finalizers {
		if key := marks.HoldAnnotation(name, p.ref); p.current.Annotations.Has(key) {
			annotations[key] = nil
		}
	}
	return annotations
}

// held reports whether the object has a finalizer that is the rule's to take off. Others may use a name that a rule chooses.
func (p *pass) held() (bool, error) {
	self := p.signer.Instance()
	for _, name := range p.object.Finalizers {
		if instance, _ := p.signer.ReadHold(name, p.object); p.isFinalizer(name) && (instance == self || strings.HasSuffix(name, marks.Finalizer(self, ""))) {
			return true, nil
		}
	}
	if !p.HasFinalizer(p.object) || p.otherHolder() != "" {
		return false, nil
	}
	return p.everMatched()
}

// everMatched reports whether the finalizer is more than a copy: the engine remembers it or has signed for it, or the object matches even now.
func (p *pass) everMatched() (bool, error) {
	if p.memory.held == p.object.UID {
		return true, nil
	}
	for _, name := range p.finalizers {
		if _, verified := p.signer.ReadHold(name, p.object); verified {
			return true, nil
		}
	}
	if p.object.Deleting.IsZero() {
		return false, nil
	}
	return p.matches()
}

// otherHolder names the instance that put on a finalizer whose name this rule also uses, if any.
func (p *pass) otherHolder() string {
	for _, name := range p.object.Finalizers {
		if !p.isFinalizer(name) {
			continue
		}
		if instance, _ := p.signer.ReadHold(name, p.object); instance != "" && instance != p.signer.Instance() {
			return instance
		}
	}
	return ""
}

// release takes the finalizer off, and the receipts with it.
func (p *pass) release(why string) error {
	if p.current == nil {
		return nil
	}
	annotations := p.receiptAnnotations()
	maps.Copy(annotations, p.withoutHolds())
	return p.writeFinalizers(Change{Effect: Released, Detail: why}, slices.DeleteFunc(slices.Clone(p.current.Finalizers), p.isFinalizer), annotations)
}

func (p *pass) writeFinalizers(change Change, names []string, annotations map[string]any) error {
	finalizers := make([]any, len(names))
	for i, name := range names {
		finalizers[i] = name
	}
	metadata := map[string]any{"finalizers": finalizers}
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	return p.writeMetadata(change, metadata)
}

// writeMetadata writes the engine's own records on the object.
func (p *pass) writeMetadata(change Change, metadata map[string]any) error {
	_, err := p.mergePatch(change, Patch{Target: p.current, Body: map[string]any{"metadata": metadata}, Manager: p.patchManager(), As: AsEngine})
	return err
}
