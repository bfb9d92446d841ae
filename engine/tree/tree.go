// Package tree finds the descendants of an object, and says whether each is ready.
//
// A descendant is an object whose mark names a parent in the tree, or one that a built-in controller has made for a
// workload in the tree, such as the ReplicaSets and Pods of a Deployment. Marks are not verified, so the package needs
// neither the ledger nor its key.
package tree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// Tree is an object and its descendants.
type Tree struct {
	Root *Node `json:"root"`
	// Gaps lists the kinds that could not be read. Objects of those may be missing, or their readiness Unknown.
	Gaps []Gap `json:"gaps,omitempty"`
}

// Node is one object of a tree.
type Node struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	Health
	Created time.Time `json:"created,omitzero"`
	// Rule and Action made the object, according to its mark. They are empty if it has none.
	Rule     string  `json:"rule,omitempty"`
	Action   string  `json:"action,omitempty"`
	Children []*Node `json:"children,omitempty"`

	// Object is what the node was made from.
	Object *object.Object `json:"-"`
}

// Gap says why the objects of a resource could not be read.
type Gap struct {
	// Resource is written as for kubectl, such as "deployments.apps".
	Resource string `json:"resource"`
	Denied   bool   `json:"denied"`
	Message  string `json:"message"`
}

// Scope is a resource and a namespace in which an object may have children. An empty Namespace means all.
type Scope struct {
	Resource  object.Resource
	Namespace string
}

// Finder builds trees.
type Finder struct {
	Cluster Cluster
	// Scopes says where to look for the children that rules have made for an object.
	Scopes func(parent *object.Object) []Scope
	Now    time.Time
}

// Build returns the tree of an object, which must have the fields of [Projection]. A kind that cannot be read is a
// Gap. It fails only if the context ends.
func (f Finder) Build(ctx context.Context, root *object.Object) (*Tree, error) {
	s := newSearch(f, root)
	tree := &Tree{Root: newNode(root)}
	// Owner references and marks can form a cycle, and an object can have several owners.
	placed := map[types.UID]bool{root.UID: true}
	for level := []*Node{tree.Root}; len(level) > 0; {
		s.readHealth(ctx, level)
		s.findChildren(ctx, level)
		var next []*Node
		for _, parent := range level {
			for _, child := range s.childrenOf(parent.Object) {
				if !placed[child.UID] {
					placed[child.UID] = true
					parent.Children = append(parent.Children, newNode(child))
				}
			}
			next = append(next, parent.Children...)
		}
		level = next
	}
	tree.Gaps = s.gaps
	slices.SortFunc(tree.Gaps, func(a, b Gap) int { return cmp.Compare(a.Resource, b.Resource) })
	return tree, context.Cause(ctx)
}

func newNode(o *object.Object) *Node {
	node := &Node{Namespace: o.Namespace, Name: o.Name, Object: o}
	node.APIVersion, node.Kind = o.Kind.ToAPIVersionAndKind()
	if mark := marks.UnverifiedChild(o); mark != nil {
		node.Rule, node.Action = mark.Rule, mark.Action
	}
	return node
}

// Label names the node as kubectl does, such as "Deployment/web". It adds the namespace if that is not the given one.
func (n *Node) Label(namespace string) string {
	if n.Namespace == "" || n.Namespace == namespace {
		return n.Kind + "/" + n.Name
	}
	return fmt.Sprintf("%s/%s -n %s", n.Kind, n.Name, n.Namespace)
}

// Row is a node with its place in a drawing of the tree.
type Row struct {
	*Node
	// Branches has the line to draw for each level below the root, down to the node's own.
	Branches []Branch
}

// Branch is a piece of the lines that connect the rows of a tree.
type Branch string

// Fork and Last lead to a node, and Fork goes on to a later sibling. Through and Blank are what is below each.
const (
	Fork    Branch = "fork"
	Last    Branch = "last"
	Through Branch = "through"
	Blank   Branch = "blank"
)

// Rows lists the nodes depth first, from the root.
func (t *Tree) Rows() []Row { return appendRows(nil, Row{Node: t.Root}, nil) }

// appendRows adds a row, and those of its descendants, which all begin with the branches in below.
func appendRows(rows []Row, row Row, below []Branch) []Row {
	rows = append(rows, row)
	for i, child := range row.Children {
		own, under := []Branch{Fork}, []Branch{Through}
		if i == len(row.Children)-1 {
			own, under = []Branch{Last}, []Branch{Blank}
		}
		rows = appendRows(rows, Row{Node: child, Branches: slices.Concat(below, own)}, slices.Concat(below, under))
	}
	return rows
}
