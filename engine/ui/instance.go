package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/leader"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/engine/tree"
)

// readStatus sets the snapshot of a request, and adds a notice if that may be out of date.
func (s *server) readStatus(r *request) (err error) {
	version, outage := s.statusVersion(r.ctx)
	r.snapshot, err = s.snapshots.get(r.ctx, "", version, func(ctx context.Context) (*status.Instance, error) {
		return status.Read(ctx, s.Client, s.Instance.Namespace, s.Instance.Name)
	})
	if outage != nil && err != nil {
		return outage
	} else if err != nil {
		return err
	}
	if r.snapshot.FromLedger {
		r.Notices = append(r.Notices, &notice{
			look: unknown, Title: "Which objects are stuck is not known.",
			Text: "The engine has published no status that you may read, so this comes from its ledger.",
		})
	}
	if outage != nil {
		lost := noticeOf(outage)
		lost.Text = "This is what was last seen: " + lost.Text
		r.Notices = append(r.Notices, lost)
		return nil
	}
	since, _ := s.vacancies.get(r.ctx, "", "", func(ctx context.Context) (time.Time, error) {
		if since, vacant := leader.Vacant(ctx, s.Client, s.Instance.Namespace, s.Instance.Name); vacant {
			return since, nil
		}
		return time.Time{}, nil
	})
	if !since.IsZero() {
		r.Notices = append(r.Notices, &notice{
			look: stalled, Title: "No engine has held the lease for " + age(since) + ".",
			Text: "Unless one runs with --leader-elect=false, these are the states that the last one left.",
		})
	}
	return nil
}

// statusVersion returns a text that changes when the status may have changed. It fails if the watch of the published
// status does, other than for a missing permission.
func (s *server) statusVersion(ctx context.Context) (string, error) {
	published, err := s.watches.List(ctx, tree.Selection{
		Scope:         tree.Scope{Resource: kube.ConfigMaps(), Namespace: s.Instance.Namespace},
		LabelSelector: status.Selector(s.Instance.Name),
	}, object.Projection{})
	stillListing := err != nil && errors.Is(err, ctx.Err())
	if stillListing || errors.As(err, new(*kube.DeniedError)) {
		err, published = nil, nil
	}
	if len(published) == 0 {
		// The status then comes from the ledger, if from anywhere, and is read every second.
		return fmt.Sprint(time.Now().Unix()), err
	}
	return versionOf(published), err
}

// versionOf returns a text that changes when any of some objects does.
func versionOf(objects []*object.Object) string {
	versions := make([]string, len(objects))
	for i, o := range objects {
		versions[i] = o.ResourceVersion
	}
	slices.Sort(versions)
	return strings.Join(versions, " ")
}

// requestedRule returns the status of the rule that the address names.
func (r *request) requestedRule() (status.Rule, error) {
	r.Title = r.PathValue("rule")
	rule, found := r.snapshot.Rule(r.Title)
	if !found {
		return rule, notFoundError(fmt.Sprintf("The instance %s has no rule %q.", r.snapshot.Name, r.Title))
	}
	return rule, nil
}
