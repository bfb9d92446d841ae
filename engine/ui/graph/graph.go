// Package graph lays a rule out as a drawing: what it watches, what it looks up, its actions in order, and what each
// of those writes. The result holds only texts and coordinates, from which a template makes an SVG.
//
// The columns are fixed, and actions run from top to bottom, so the layout needs no general algorithm.
package graph

import (
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/rules"
)

// These are the sizes of the drawing, in pixels.
const (
	width       = 1136
	margin      = 2
	headingRoom = 30
	titleRoom   = 36
	lineHeight  = 17
	// gap is the space between two nodes of a column, which holds an arrow.
	gap = 20
	// inset is the space between a frame and what is in it.
	inset = 12
)

// Graph is the drawing of one rule.
type Graph struct {
	Width, Height int
	Headings      []Heading
	// Frames surround the actions of a group, the finalizer or a hook.
	Frames, Nodes []*Node
	Edges         []Edge
}

// Heading is the title of a column.
type Heading struct {
	X    int
	Text string
}

// Box is a rectangle. X and Y are its top left corner.
type Box struct{ X, Y, Width, Height int }

// Right returns the x of the right side.
func (b Box) Right() int { return b.X + b.Width }

// Middle returns half the width.
func (b Box) Middle() int { return b.Width / 2 }

// Bottom returns the y of the lower side.
func (b Box) Bottom() int { return b.Y + b.Height }

// port returns the y at which edges meet the sides: that of the title.
func (b Box) port() int { return b.Y + titleRoom/2 }

// Edge is an arrow. Path is the d attribute of an SVG path.
type Edge struct {
	Class, Path string
}

// column is the horizontal place of some nodes.
type column struct{ x, width int }

// layout builds the Graph of a rule.
type layout struct {
	*Graph
	rule                               *rules.Rule
	watches, lookups, actions, effects column
	readers                            readers
	watchNodes                         []*Node
	lookupNodes                        map[string]*Node
}

// Of returns the drawing of a rule.
func Of(rule *rules.Rule) *Graph {
	l := &layout{Graph: &Graph{Width: width}, rule: rule, readers: readersOf(rule), lookupNodes: map[string]*Node{}}
	l.placeColumns()
	l.placeWatches()
	l.placeLookups()
	l.placePass()
	if rule.Finalizer != nil {
		l.placeSection("finalizer", rule.Finalizer.Actions)
	}
	for _, event := range slices.Sorted(maps.Keys(rule.Hooks)) {
		l.placeSection("hooks."+string(event), rule.Hooks[event])
	}
	l.Height += margin
	return l.Graph
}

func (l *layout) placeColumns() {
	l.watches, l.actions, l.effects = column{margin, 270}, column{352, 450}, column{882, 252}
	if len(l.rule.Related) > 0 {
		l.watches, l.lookups = column{margin, 196}, column{246, 220}
		l.actions, l.effects = column{530, 364}, column{942, 192}
		l.Headings = []Heading{{l.lookups.x, "Looks up"}}
	}
	l.Headings = append(l.Headings,
		Heading{l.watches.x, "Watches"}, Heading{l.actions.x, "Does, in order"}, Heading{l.effects.x, "Writes"})
}

// place puts a node in a column.
func (l *layout) place(node *Node, in column, y int) *Node {
	node.fit(Box{X: in.x, Y: y, Width: in.width})
	l.Nodes = append(l.Nodes, node)
	l.Height = max(l.Height, node.Bottom())
	return node
}

func (l *layout) placeWatches() {
	y := headingRoom
	for _, source := range l.rule.Watch {
		node := l.place(watchNode(source), l.watches, y)
		l.watchNodes = append(l.watchNodes, node)
		y = node.Bottom() + gap
	}
}

// placeLookups leaves the first row free, for the edge from the watch to the first action.
func (l *layout) placeLookups() {
	y := headingRoom + titleRoom + inset
	for _, name := range slices.Sorted(maps.Keys(l.rule.Related)) {
		node := l.place(lookupNode(l.rule.Related[name], l.readers.lookups[name]), l.lookups, y)
		l.connect("read", l.watchNodes[0].Box, node.Box)
		l.lookupNodes[name], y = node, node.Bottom()+inset
	}
}

// placePass draws match, the actions and the status as one chain.
func (l *layout) placePass() {
	c := &chain{layout: l, y: headingRoom}
	if l.rule.Match != nil {
		c.add(matchNode(l.rule), nil, l.readers.match, l.actions)
	}
	c.addActions(l.rule.Actions, nil, l.actions)
	if l.rule.Status != nil || len(l.rule.Conditions) > 0 {
		c.add(statusNode(l.rule), statusEffect(l.rule), l.readers.status, l.actions)
	}
	if c.last == nil {
		return
	}
	// The edges of several watches join left of the look-ups, and go on together above them.
	for _, watch := range l.watchNodes {
		join := Box{X: watch.Right() + 2*gap, Y: headingRoom}
		l.Edges = append(l.Edges, Edge{"flow", curve(watch.Box, join) + fmt.Sprint(" H", l.actions.x)})
	}
}

// placeSection draws the finalizer or a hook in a frame, below all that has been drawn.
func (l *layout) placeSection(title string, actions []*rules.Action) {
	c := &chain{layout: l, y: l.Height + gap}
	frame := newNode("frame", "", title)
	c.addFrame(frame, actions, nil, l.actions)
	from := l.watchNodes[len(l.watchNodes)-1]
	x := from.X + 2*inset
	path := fmt.Sprintf("M%d %d V%d q0 10 10 10 H%d", x, from.Bottom(), frame.port()-10, frame.X)
	l.Edges = append(l.Edges, Edge{"flow", path})
}

// connect draws an edge from the right side of a box to the left side of another.
func (l *layout) connect(class string, from, to Box) {
	l.Edges = append(l.Edges, Edge{class, curve(from, to)})
}

func curve(from, to Box) string {
	middle := (from.Right() + to.X) / 2
	return fmt.Sprintf("M%d %d C%d %d %d %d %d %d",
		from.Right(), from.port(), middle, from.port(), middle, to.port(), to.X, to.port())
}
