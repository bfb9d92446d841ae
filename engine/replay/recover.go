package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
)

// recoverOldest stands in for the events of the oldest gap, which the API server no longer has. It delivers the net
// change of each object if etcd still has the state from before the gap, and otherwise the objects that are new.
func (s *session) recoverOldest(ctx context.Context) error {
	gap, found := s.replay.Oldest()
	if !found {
		return nil
	}
	clear(s.states)
	before, err := s.stateBefore(ctx, gap)
	if err != nil && !isGone(err) {
		return err
	}
	known := err == nil
	current := s.server
	current.codec.Projection.Managers = object.OwnManagers // This brings Object.Created.
	after, version, err := current.list(ctx, gap.Name, "")
	if err != nil {
		return err
	}
	var events []runner.Event
	outcome := "only the net change of each object"
	if known {
		events = netChanges(before, after)
	} else {
		events = additions(after, gap)
		outcome = "only the objects that are new"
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

// stateBefore returns a gap's objects as they were at its beginning.
func (s *session) stateBefore(ctx context.Context, gap runner.Gap) (objects, error) {
	switch {
	case !gap.HasOld:
		before, _, err := s.server.list(ctx, gap.Name, gap.From.Version)
		return before, err
	case gap.Old == nil:
		return nil, nil
	}
	return objects{gap.Name: gap.Old}, nil
}

// wanted returns those of some events that belong to a gap, ready to be delivered. They come in the order of their
// resourceVersions.
func (s *session) wanted(
	ctx context.Context, events []runner.Event, gap runner.Gap, version string,
) (wanted []runner.Event, err error) {
	for _, event := range events {
		o := cmp.Or(event.New, event.Old)
		own, isWanted := s.replay.Wants(o, version)
		if !isWanted || own.Name != gap.Name || !s.Pool.Visible(o.Ref) {
			continue
		}
		if event.Namespaces, err = s.server.namespaceLabels(ctx, s.Runner.Rule(), o.Namespace); err != nil {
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

// objects holds the objects of one kind by name.
type objects map[types.NamespacedName]*object.Object

// netChanges returns one event for each object that differs between two lists.
func netChanges(before, after objects) (events []runner.Event) {
	for name, old := range before {
		if current := after[name]; current == nil || current.ResourceVersion != old.ResourceVersion {
			events = append(events, runner.Event{Old: old, New: current})
		}
	}
	for name, current := range after {
		if before[name] == nil {
			events = append(events, runner.Event{New: current})
		}
	}
	return events
}

// additions returns an event for each object that was certainly created in a gap.
func additions(after objects, gap runner.Gap) (events []runner.Event) {
	began := object.TimestampOf(time.UnixMilli(gap.From.Time))
	for _, o := range after {
		if object.IsNewer(o.ResourceVersion, gap.From.Version) && o.Created > began {
			events = append(events, runner.Event{New: o})
		}
	}
	return events
}
