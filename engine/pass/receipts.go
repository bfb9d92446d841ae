package pass

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object/marks"
)

// saveAttempts is how often receipts are written past changes that others make to the object.
const saveAttempts = 4

// deploymentKind is the one kind whose generation counts changes of annotations.
var deploymentKind = schema.GroupKind{Group: "apps", Kind: "Deployment"}

// loadReceipts gives the rule's receipts on the object, which the caller may change and save.
func (p *pass) loadReceipts() (*marks.Receipts, error) {
	if p.receipts != nil {
		return p.receipts, nil
	}
	var receipts marks.Receipts
	for _, name := range p.names {
		if p.object == nil || len(p.object.Annotations) == 0 || !receipts.Empty() {
			break
		}
		var err error
		if receipts, err = p.signer.ReadReceipts(name, p.object); err != nil {
			return nil, err
		}
	}
	p.receipts = &receipts
	return p.receipts, nil
}

// receiptAnnotations gives a patch that removes the receipts that the object has.
func (p *pass) receiptAnnotations() map[string]any {
	annotations := map[string]any{}
	for _, name := range p.names {
		if key := marks.ReceiptsAnnotation(p.signer.Instance(), name, p.ref); p.current.Annotations.Has(key) {
			annotations[key] = nil
		}
	}
	return annotations
}

// saveReceipts writes the receipts if they have changed.
func (p *pass) saveReceipts() error {
	if p.dry || p.current == nil {
		return nil
	}
	key, annotations := marks.ReceiptsAnnotation(p.signer.Instance(), p.rule.Name, p.ref), p.receiptAnnotations()
	if !p.receipts.Empty() {
		sealed, err := p.signer.SealReceipts(p.rule.Name, p.object.UID, *p.receipts)
		if err != nil || sealed == p.current.Annotations.Get(key) {
			return err
		}
		next := *p.receipts
		if p.ref.Kind.GroupKind() == deploymentKind {
			next.Writes++
		}
		if annotations[key], err = p.signer.SealReceipts(p.rule.Name, p.object.UID, next); err != nil {
			return err
		}
	}
	if len(annotations) == 0 {
		return nil
	}
	err := p.writeMetadata(Change{Effect: Recorded, Detail: "receipts"}, map[string]any{"annotations": annotations})
	if err == nil && p.ref.Kind.GroupKind() == deploymentKind {
		p.receipts.Writes++
	}
	return err
}

// saveOutcome is saveReceipts after a request, whose answer must not be lost to someone's unrelated edit.
func (p *pass) saveOutcome() error {
	err := p.saveReceipts()
	if !apierrors.IsConflict(err) {
		return err
	}
	key := marks.ReceiptsAnnotation(p.signer.Instance(), p.rule.Name, p.ref)
	for attempt := 1; attempt < saveAttempts && apierrors.IsConflict(err); attempt++ {
		live, failure := p.get(p.ref, AsEngine, "")
		if failure != nil || live == nil || live.UID != p.object.UID || live.Annotations.Get(key) != p.current.Annotations.Get(key) {
			return err
		}
		p.current = live
		err = p.saveReceipts()
	}
	if err != nil {
		return err
	}
	// The rest of the pass would act on a state that it has not judged.
	return stalef("%s has changed", p.ref)
}

// retireReceipts makes the requests of an object that no longer matches count as not sent.
func (p *pass) retireReceipts() error {
	receipts, err := p.loadReceipts()
	if err != nil || len(receipts.Requests) == 0 || !p.object.Deleting.IsZero() {
		return nil //nolint:nilerr // Receipts that do not verify are reported when the object matches.
	}
	for action, list := range receipts.Requests {
		setReceipts(&receipts.Requests, action, retired(list, nil))
	}
	return p.saveReceipts()
}

// recordClusters notes, before a write there, the remote clusters that must answer before the finalizer comes off.
func (p *pass) recordClusters(clusters ...string) error {
	if clusters = slices.DeleteFunc(clusters, func(name string) bool { return name == "" }); len(clusters) == 0 || p.finalizer == "" {
		return nil
	}
	receipts, err := p.loadReceipts()
	if err != nil {
		return err
	}
	all := slices.Concat(receipts.Clusters, clusters)
	slices.Sort(all)
	if all = slices.Compact(all); len(all) == len(receipts.Clusters) {
		return nil
	}
	before := receipts.Clusters
	receipts.Clusters = all
	if err = p.saveReceipts(); err != nil {
		receipts.Clusters = before
	}
	return err
}

// forgetClusters drops the remote clusters in which the object is known to have nothing left.
func (p *pass) forgetClusters() error {
	if p.receipts == nil || len(p.receipts.Clusters) == 0 {
		return nil
	}
	used := map[string]bool{}
	for ref, c := range p.stock().children {
		used[ref.Cluster] = used[ref.Cluster] || c.rendered || c.Object != nil && c.mine && c.mark.Reclaim != marks.Keep
	}
	for ref := range p.inventory.records {
		used[ref.Cluster] = true
	}
	for _, gap := range p.inventory.gaps {
		used[gap.Cluster] = true
	}
	p.receipts.Clusters = slices.DeleteFunc(p.receipts.Clusters, func(cluster string) bool { return !used[cluster] })
	return p.saveReceipts()
}

func setReceipts(all *map[string][]marks.Receipt, action string, list []marks.Receipt) {
	if len(list) == 0 {
		delete(*all, action)
	} else {
		put(all, action, list)
	}
}
