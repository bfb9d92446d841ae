package ui

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/rules"
)

// running holds the compiled rules of the instance, as far as the user may read their text.
type running struct {
	instance plan.Instance
	// all holds the last good revisions in the order of their names, and byName holds the same.
	all    []*rules.Rule
	byName map[string]*rules.Rule
	// next holds the revisions that are held or being rolled out.
	next map[string]*rules.Rule
	// unreadable counts the rules that run and whose text is not known.
	unreadable int
	// version changes with all that a dry run takes from the ledger.
	version string
}

// textUnreadable is the notice for some rules that are missing from running.
func textUnreadable(what string) *notice {
	return &notice{
		look: denied, Title: "You may not read the text of " + what + ".",
		Text: "The engine keeps it in a Secret. Start windvane ui with --rules and a copy of the same revision.",
	}
}

func (s *server) runningRules(r *request) (*running, error) {
	snapshot := r.snapshot
	var version strings.Builder
	for _, rule := range snapshot.Rules {
		fmt.Fprintln(&version, rule.Name, rule.GoodRevision, rule.Revision, rule.State, rule.ChildScopes, rule.HeldDeletes)
		if rule.Rollout.IsActive() {
			fmt.Fprintln(&version, rule.Rollout.ID)
		}
	}
	return s.running.get(r.ctx, "", version.String(), func(ctx context.Context) (*running, error) {
		known := &running{
			instance: plan.Instance{
				Client: s.Client, Namespace: snapshot.Namespace, Name: snapshot.Name, Namespaces: snapshot.Namespaces,
			},
			byName: map[string]*rules.Rule{}, next: map[string]*rules.Rule{}, version: version.String(),
		}
		if err := known.instance.Open(ctx); err != nil {
			return nil, err
		}
		for _, rule := range snapshot.Rules {
			if rule.State != ledger.Removed {
				known.add(rule, s.Rules)
			}
		}
		return known, nil
	})
}

// add compiles the revisions of a rule. If the text of one cannot be read, it looks for it among local copies.
func (k *running) add(rule status.Rule, copies []*rules.Rule) {
	entry, _ := k.instance.Ledger.Entry(rule.Name)
	compile := func(revision, text string) *rules.Rule {
		entry.Text = cmp.Or(text, rule.Texts[revision])
		for _, local := range copies {
			// The name of a tenant's rule begins with its namespace, which a copy need not state.
			if entry.Text == "" && path.Base(local.Name) == path.Base(rule.Name) && local.Revision == revision {
				entry.Text = local.Text
			}
		}
		return entry.Rule()
	}
	if good := compile(rule.GoodRevision, entry.Text); good != nil {
		k.all, k.byName[rule.Name] = append(k.all, good), good
	} else if rule.GoodRevision != "" {
		k.unreadable++
	}
	if rule.HoldsRevision() && rule.Revision != rule.GoodRevision {
		k.next[rule.Name] = compile(rule.Revision, entry.HeldText)
	} else if rule.Rollout != nil {
		k.next[rule.Name] = compile(rule.Rollout.Candidate, entry.CandidateText)
	}
}

// watching returns the rules that watch an object's kind, but for those that name only other objects or namespaces.
func (k *running) watching(ref object.Ref) []*rules.Rule {
	return slices.DeleteFunc(slices.Clone(k.all), func(rule *rules.Rule) bool { return !mayWatch(rule, ref) })
}

// revisionsFor is watching, but has the candidate of each rollout that has moved the object.
func (k *running) revisionsFor(o *object.Object) []*rules.Rule {
	revisions := k.watching(o.Ref)
	if len(k.next) == 0 {
		return revisions
	}
	for _, current := range k.instance.RulesFor(o) {
		if i := slices.IndexFunc(revisions, func(rule *rules.Rule) bool { return rule.Name == current.Name }); i >= 0 {
			revisions[i] = current
		}
	}
	return revisions
}

func mayWatch(rule *rules.Rule, ref object.Ref) bool {
	return slices.ContainsFunc(rule.Watch, func(source *rules.Source) bool {
		query := object.Query{Kind: source.Kind, Names: source.Names, Namespaces: source.Namespaces}
		return query.Matches(&object.Object{Ref: ref}, nil)
	})
}

// edit returns how the next revision of a rule differs from the last good one, if both are known. k may be nil.
func (k *running) edit(rule string) []diffLine {
	if k == nil || k.byName[rule] == nil || k.next[rule] == nil {
		return nil
	}
	return diffOfTexts(k.byName[rule].Text, k.next[rule].Text)
}
