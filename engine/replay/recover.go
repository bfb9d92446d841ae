package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
)

// recoverOldest stands in for the events of the oldest gap, which the API server no longer has. It delivers the net
// change of each object if etcd still has the state from before the gap, and otherwise the objects that are new.
func (s *fetcher) recoverOldest(ctx context.Context) error {
	gap, found := s.replay.Oldest()
	if !found {
		return nil
	}
	clear(s.states)
	after, version, err := s.stateAfter(ctx, gap)
	if err != nil {
		return err
	}
	outcome := "only the net change of each object"
	events, err := s.netChanges(ctx, gap, after)
	if isGone(err) {
		outcome = "only the objects that are new"
		events = additions(gap, after)
	} else if err != nil {
		return err
	}
	// Nothing is delivered until every read has succeeded, because a retry would list other events.
	if events, err = s.wanted(ctx, events, gap, version); err != nil {
		return err
	}
	for _, event := range events {
		s.deliver(event)
	}
	s.replay.Skip(gap.Name, version, s.Now())

	var ref object.Ref
	if gap.Name.Name != "" {
		ref = object.Ref{Kind: s.replay.Watch.Resource.Kind, Namespace: gap.Name.Namespace, Name: gap.Name.Name}
	}
	s.replay.ReportLoss(ref, fmt.Sprintf("the events of %s since %s cannot be replayed, as the API server no longer has "+
		"them; hooks see %s", s.replay.Watch.Resource.Kind.Kind,
		time.UnixMilli(gap.From.Time).UTC().Format(time.RFC3339), outcome))
	return nil
}

// stateAfter lists a gap's objects as they are now. To save memory, the entry of one that has not changed is nil.
func (s *fetcher) stateAfter(ctx context.Context, gap runner.Gap) (after objects, version string, err error) {
	current := s.server
	current.codec.Projection.Managers = object.OwnManagers // This brings Object.Created.
	after = objects{}
	version, err = current.list(ctx, gap.Name, "", func(o *object.Object) {
		after[nameOf(o)] = nil
		if object.IsNewer(o.ResourceVersion, gap.From.Version) {
			after[nameOf(o)] = o
		}
	})
	return after, version, err
}

// wanted returns those of some events that belong to a gap, ready to be delivered. They come in the order of their
// resourceVersions.
func (s *fetcher) wanted(
	ctx context.Context, events []runner.Event, gap runner.Gap, version string,
) (wanted []runner.Event, err error) {
	for _, event := range events {
		o := cmp.Or(event.New, event.Old)
		own, isWanted := s.replay.Wants(o, version)
		if !isWanted || own.Name != gap.Name || !s.Pool.Visible(o.Ref) {
			continue
		}
		if event.Namespaces, err = s.namespaceLabels(ctx, o); err != nil {
			return nil, err
		}
		event.Position.Version = version
		wanted = append(wanted, event)
	}
	slices.SortFunc(wanted, func(a, b runner.Event) int {
		first, second := cmp.Or(a.New, a.Old).ResourceVersion, cmp.Or(b.New, b.Old).ResourceVersion
		return cmp.Or(cmp.Compare(len(first), len(second)), strings.Compare(first, second))
	})
	return wanted, nil
}

// netChanges returns one event for each object that differs from its state at the beginning of a gap.
func (s *fetcher) netChanges(ctx context.Context, gap runner.Gap, after objects) (events []runner.Event, err error) {
	added := maps.Clone(after)
	compare := func(old *object.Object) {
		delete(added, nameOf(old))
		if current, exists := after[nameOf(old)]; !exists || current != nil {
			events = append(events, runner.Event{Old: old, New: current})
		}
	}
	if !gap.HasOld {
		_, err = s.server.list(ctx, gap.Name, gap.From.Version, compare)
	} else if gap.Old != nil {
		compare(gap.Old)
	}
	for _, current := range added {
		if current != nil {
			events = append(events, runner.Event{New: current})
		}
	}
	return events, err
}

// additions returns an event for each object that was certainly created in a gap.
func additions(gap runner.Gap, after objects) (events []runner.Event) {
	began := object.TimestampOf(time.UnixMilli(gap.From.Time))
	for _, o := range after {
		if o != nil && o.Created > began {
			events = append(events, runner.Event{New: o})
		}
	}
	return events
}
