package plan

import (
	"context"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// withWrites shows the dry run of a rule with flow.serial what the dry runs before it have written.
func (p *rulePlanner) withWrites(reader world.Reader) world.Reader {
	if p.written == nil {
		return reader
	}
	return pendingLookups{
		Reader:  reader,
		pending: pendingReader{Reader: reader, pendingWrites: p.written, rule: p.rule},
	}
}

// noteWrites keeps, for a rule with flow.serial, the objects that a dry run has created or changed in the engine's own
// cluster, if the rule looks up their kind.
func (p *rulePlanner) noteWrites(ctx context.Context, result pass.Result, recorder *impact.Recorder) {
	for _, change := range result.Changes {
		write := recorder.WriteOf(change.After)
		if p.written == nil || write == nil || write.Ref.Cluster != "" || !p.rule.LooksUp(write.Ref.Kind.GroupKind()) {
			continue
		}
		value := merge.Patch(write.After, map[string]any{"metadata": map[string]any{"uid": string(change.After.UID)}})
		// An update may have started from a projection, which lacks what only look-ups read.
		if write.Old != nil {
			if whole, err := recorder.Get(ctx, write.Ref, world.AsRule, ""); err == nil && whole != nil {
				value = merge.Patch(whole.Value(), value)
			}
		}
		if written, err := object.FromValue("", value); err == nil {
			p.written.put(written)
		}
	}
}

// pendingLookups is a reader whose look-ups alone see the pending writes.
type pendingLookups struct {
	world.Reader
	pending pendingReader
}

// Find implements world.Reader.
func (r pendingLookups) Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
	return r.pending.Find(ctx, lookup, query)
}
