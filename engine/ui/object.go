package ui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/engine/tree"
	"windvane.dev/windvane/rules"
)

// maxTreeRows is how many objects of a tree are shown.
const maxTreeRows = 500

// objectPage shows one object: what the engine reports of it, its tree, and its explanation.
type objectPage struct {
	Tree *tree.Tree
	Rows []tree.Row
	// Gaps says which kinds of children could not be read.
	Gaps []*notice
	// MoreRows counts the objects of the tree that are not shown.
	MoreRows int
	// Reports holds the results of the rules that have not reconciled the object.
	Reports []objectRow
	// Explanation is nil if Caveats says why.
	Explanation *plan.Explanation
	Caveats     []*notice
}

func (s *server) object(r *request) (*objectPage, error) {
	ref := requestedObject(r.Request)
	r.Title = ref.String()
	known, err := s.runningRules(r)
	if err != nil {
		return nil, err
	}
	page := &objectPage{}
	if page.Tree, err = s.treeOf(r, ref, known); err != nil {
		return nil, err
	}
	rows := page.Tree.Rows()
	page.Rows = rows[:min(len(rows), maxTreeRows)]
	page.MoreRows = len(rows) - len(page.Rows)
	for _, gap := range page.Tree.Gaps {
		page.Gaps = append(page.Gaps, childrenMissing(gap.Message))
	}
	page.Reports = slices.DeleteFunc(unreconciledRows(r.snapshot.Rules...), func(row objectRow) bool {
		return row.Ref.Unversioned() != ref.Unversioned()
	})
	if page.Explanation, err = s.explain(r, known, rows, page.Reports); err != nil {
		page.Explanation, page.Caveats = nil, []*notice{noticeOf(err)}
	}
	if known.unreadable > 0 {
		page.Caveats = append(page.Caveats, textUnreadable(counted(known.unreadable, "rule")))
	}
	if watching := known.watching(ref); len(watching) == 1 {
		r.Parent = &link{Text: watching[0].Name, URL: ruleURL(watching[0].Name)}
	}
	return page, nil
}

func (s *server) treeOf(r *request, ref object.Ref, known *running) (*tree.Tree, error) {
	statuses, inputs := r.snapshot.Rules, s.watches.version()+known.version
	return s.trees.get(r.ctx, objectURL(ref), inputs, func(ctx context.Context) (*tree.Tree, error) {
		root, err := s.get(ctx, ref)
		if err != nil {
			return nil, err
		}
		scopesOf := func(parent *object.Object) (scopes []tree.Scope) {
			for _, rule := range statuses {
				scopes = append(scopes, s.childScopes(ctx, parent, rule, known.byName[rule.Name])...)
			}
			return scopes
		}
		return tree.Finder{Cluster: s.watches, Scopes: scopesOf, Now: time.Now()}.Build(ctx, root)
	})
}

// get returns an object with the fields that a tree needs. While its watch fails, that is the last that was seen.
func (s *server) get(ctx context.Context, ref object.Ref) (*object.Object, error) {
	resource, err := s.watches.Watchable(ctx, ref.Kind)
	if err == nil && resource.Namespaced == (ref.Namespace != "") {
		var found []*object.Object
		selection := tree.Selection{Scope: tree.Scope{Resource: resource, Namespace: ref.Namespace}, Name: ref.Name}
		if found, err = s.watches.List(ctx, selection, tree.Projection()); len(found) > 0 {
			return found[0], nil
		}
	}
	if err != nil {
		return nil, err
	}
	return nil, notFoundError(fmt.Sprintf("There is no %s.", ref))
}

// childScopes says where a rule may have made children for an object. The revision is nil if its text is not known.
func (s *server) childScopes(
	ctx context.Context, parent *object.Object, rule status.Rule, revision *rules.Rule,
) (scopes []tree.Scope) {
	if revision != nil && !mayWatch(revision, parent.Ref) {
		return nil
	}
	reachesOut := revision != nil && slices.ContainsFunc(revision.AllActions(), func(action *rules.Action) bool {
		return action.Child != nil && action.Child.AnyNamespace
	})
	for _, stored := range rule.ChildScopes {
		if stored.Patched || stored.Cluster != "" {
			continue
		}
		resource, err := s.watches.Watchable(ctx, schema.FromAPIVersionAndKind(stored.APIVersion, stored.Kind))
		switch {
		case err != nil: // A kind that is no longer served has no objects.
		case reachesOut || !resource.Namespaced || parent.Namespace == "":
			scopes = append(scopes, tree.Scope{Resource: resource, Namespace: stored.Namespace})
		default:
			scopes = append(scopes, tree.Scope{Resource: resource, Namespace: parent.Namespace})
		}
	}
	return scopes
}

// explain returns the explanation of a tree's root. A dry run reads the cluster, so it is repeated only when the root,
// a child, a rule or the engine's report has changed, or when it has grown old.
func (s *server) explain(r *request, known *running, rows []tree.Row, reports []objectRow) (*plan.Explanation, error) {
	var objects []*object.Object
	for _, row := range rows {
		if len(row.Branches) <= 1 {
			objects = append(objects, row.Object)
		}
	}
	root := rows[0].Object
	inputs := fmt.Sprint(versionOf(objects), known.version, reports)
	return s.explanations.get(r.ctx, objectURL(root.Ref), inputs, func(ctx context.Context) (*plan.Explanation, error) {
		in := known.instance
		in.Now = time.Now()
		return plan.Explain(ctx, in, known.revisionsFor(root), root)
	})
}

// verdict names the result of a condition, which is nil if the pass stopped before it was decided.
func verdict(holds *bool) string {
	switch {
	case holds == nil:
		return "undecided"
	case *holds:
		return "yes"
	}
	return "no"
}

// otherChanges returns the changes of an explanation that belong to none of its actions.
func otherChanges(x plan.RuleExplanation) []plan.Change {
	return slices.DeleteFunc(slices.Clone(x.Changes), func(change plan.Change) bool {
		return slices.ContainsFunc(x.Actions, func(step plan.Step) bool { return step.Name == change.Action })
	})
}
