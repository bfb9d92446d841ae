package graph

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/template"
)

// Node is one box of the drawing.
type Node struct {
	Box
	// Class is one of watch, lookup, action, gate, effect and frame. A gate is a step at which a pass can stop.
	Class string
	// Tag is the rule's own word for the node, such as apply.
	Tag   string
	Title Text
	Lines []Line
	// Action is the name of the action that the node stands for, if any.
	Action string

	// details holds the texts from which Lines is made.
	details []string
}

// Line is a line below the title of a node.
type Line struct {
	Text
	Y int
}

// newNode returns a node that has no place yet. Details that are empty take no room.
func newNode(class, tag, title string, details ...string) *Node {
	return &Node{Class: class, Tag: tag, Title: Text{Whole: title}, details: details}
}

// fit gives the node a place and a width, and the height that its lines need.
func (n *Node) fit(box Box) {
	n.Box = box
	n.Height = titleRoom
	room := box.Width - 2*inset
	// The title is bold, and can be a fifth wider than the same text in a line.
	n.Title = cut(n.Title.Whole, (room-(len(n.Tag)+1)*charWidth/10)*10/12)
	for _, detail := range n.details {
		for _, text := range wrap(detail, room) {
			n.Height += lineHeight
			n.Lines = append(n.Lines, Line{Text: text, Y: n.Height - inset})
		}
	}
}

// labelled returns a text with a label in front, or "" if the text is empty.
func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + ": " + text
}

// sourceOf returns a literal as it is, and otherwise the expressions of a template.
func sourceOf(t *template.Template) string {
	if t == nil {
		return ""
	}
	if value, isLiteral := t.Literal(); isLiteral {
		return fmt.Sprint(value)
	}
	var sources []string
	for _, e := range t.Expressions() {
		sources = append(sources, e.String())
	}
	return strings.Join(sources, ", ")
}

// stringOf returns the text of an optional expression or selector.
func stringOf[T interface {
	comparable
	fmt.Stringer
}](value T) string {
	if value == *new(T) {
		return ""
	}
	return value.String()
}

func watchNode(source *rules.Source) *Node {
	lines := []string{
		source.Kind.GroupVersion().String(),
		labelled("name", strings.Join(source.Names, ", ")),
		labelled("namespace", strings.Join(source.Namespaces, ", ")),
		labelled("namespaceSelector", stringOf(source.NamespaceSelector)),
		labelled("selector", stringOf(source.Selector)),
	}
	for _, field := range source.Fields {
		lines = append(lines, "field: "+field.Path.String())
	}
	return newNode("watch", "", source.Kind.Kind, lines...)
}

// lookupNode returns the node of a look-up, whose filters read the other look-ups in reads.
func lookupNode(lookup *rules.Lookup, reads []string) *Node {
	tag := "list"
	if lookup.Single {
		tag = "one"
	}
	return newNode("lookup", tag, lookup.Name, lookup.Kind.Kind,
		labelled("name", sourceOf(lookup.Names)),
		labelled("ownedBy", stringOf(lookup.OwnedBy)),
		labelled("ownerOf", stringOf(lookup.OwnerOf)),
		labelled("where", stringOf(lookup.Where)),
		labelled("reads", strings.Join(reads, ", ")))
}

func matchNode(rule *rules.Rule) *Node {
	return newNode("gate", "match", "Only if", rule.Match.String())
}

func statusNode(rule *rules.Rule) *Node {
	var written, conditions []string
	if rule.Status != nil {
		written = rule.Status.Keys()
	}
	for _, condition := range rule.Conditions {
		conditions = append(conditions, condition.Type)
	}
	return newNode("action", "status", "Report",
		labelled("fields", strings.Join(written, ", ")), labelled("conditions", strings.Join(conditions, ", ")))
}

func statusEffect(rule *rules.Rule) *Node {
	var kinds []schema.GroupVersionKind
	for _, source := range rule.Watch {
		kinds = append(kinds, source.Kind)
	}
	return newNode("effect", "status", kindNames(kinds))
}

func actionNode(action *rules.Action) *Node {
	lines := []string{labelled("forEach", sourceOf(action.ForEach)), labelled("when", stringOf(action.When))}
	class := "action"
	switch {
	case action.Wait != nil:
		class, lines = "gate", append(lines, "until: "+action.Wait.Until.String())
	case action.Fail != nil:
		class = "gate"
	case action.Announce != nil:
		lines = append(lines, labelled("reason", sourceOf(action.Announce.Reason)))
	}
	node := newNode(class, string(action.Verb), action.Name, lines...)
	node.Action = action.Name
	return node
}

func groupNode(group *rules.ActionGroup) *Node {
	return newNode("frame", "", group.Name,
		labelled("include", group.Include),
		labelled("forEach", sourceOf(group.ForEach)),
		labelled("when", stringOf(group.When)))
}

// effectNode returns the node of what an action writes to, or nil if it writes to no object or server.
func effectNode(rule *rules.Rule, action *rules.Action) *Node {
	cluster := labelled("cluster", sourceOf(action.Cluster))
	switch {
	case action.Child != nil:
		return newNode("effect", "child", kindNames(action.Child.Kinds), cluster)
	case action.HTTP != nil:
		return newNode("effect", action.HTTP.Method, hostOf(action.HTTP))
	case action.Target != nil:
		var kinds []schema.GroupVersionKind
		for _, root := range action.Reaches {
			reached, _ := rule.KindsOf(root)
			kinds = append(kinds, reached...)
		}
		return newNode("effect", "target", kindNames(kinds), cluster)
	}
	return nil
}

func kindNames(kinds []schema.GroupVersionKind) string {
	var names []string
	for _, kind := range kinds {
		if !slices.Contains(names, kind.Kind) {
			names = append(names, kind.Kind)
		}
	}
	return cmp.Or(strings.Join(names, ", "), "Any kind")
}

// hostOf names where a request goes. It leaves out the rest of the URL, which for a webhook is the credential.
func hostOf(request *rules.HTTP) string {
	literal, _ := request.URL.Literal()
	text, _ := literal.(string)
	if parsed, err := url.Parse(text); err == nil && parsed.Host != "" {
		return parsed.Host
	}
	return cmp.Or(strings.Join(request.AllowedHosts, ", "), "HTTP server")
}
