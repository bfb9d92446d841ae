package graph

import (
	"fmt"

	"windvane.dev/windvane/rules"
)

// chain places steps below each other, with an arrow from each to the next.
type chain struct {
	*layout
	// y is where the next step goes.
	y    int
	last *Node
}

// add places a step and what it writes, which may be nil, and connects the look-ups that it reads.
func (c *chain) add(step, effect *Node, lookups []string, in column) {
	c.place(step, in, c.y)
	if c.last != nil {
		c.Edges = append(c.Edges, Edge{"flow", fmt.Sprintf("M%d %d V%d", c.arrowX(), c.last.Bottom(), step.Y)})
	}
	c.last, c.y = step, step.Bottom()+gap
	c.connectLookups(lookups, step)
	if effect != nil {
		c.place(effect, c.effects, step.Y)
		c.connect("write", step.Box, effect.Box)
		c.y = max(c.y, effect.Bottom()+inset)
	}
}

// addActions places the actions of a group, with a frame around each group in it. The group is nil at the top.
func (c *chain) addActions(actions []*rules.Action, group *rules.ActionGroup, in column) {
	for len(actions) > 0 {
		action := actions[0]
		if action.Group == group {
			c.add(actionNode(action), effectNode(c.rule, action), c.readers.actions[action], in)
			actions = actions[1:]
			continue
		}
		inner := action.Group
		for inner.Parent != group {
			inner = inner.Parent
		}
		frame := groupNode(inner)
		c.addFrame(frame, inner.Actions, inner, in)
		c.connectLookups(lookupsOfGroup(c.rule, inner), frame)
		actions = actions[len(inner.Actions):]
	}
}

// addFrame places a frame, and some actions inside it.
func (c *chain) addFrame(frame *Node, actions []*rules.Action, group *rules.ActionGroup, in column) {
	// Its texts end before the arrow that passes them.
	frame.fit(Box{X: in.x, Y: c.y, Width: c.arrowX() - in.x})
	frame.Width = in.width
	c.Frames = append(c.Frames, frame)
	c.y = frame.Bottom()
	if in.x+in.width-c.arrowX() > inset { // Frames that are nested more deeply get no narrower.
		in = column{x: in.x + inset, width: in.width - 2*inset}
	}
	c.addActions(actions, group, in)
	frame.Height = max(c.y-gap+inset-frame.Y, frame.Height)
	c.y = frame.Bottom() + gap
	c.Height = max(c.Height, frame.Bottom())
}

// arrowX returns where the arrows between steps run.
func (c *chain) arrowX() int { return c.actions.x + c.actions.width - 4*inset }

func (c *chain) connectLookups(names []string, reader *Node) {
	for _, name := range names {
		c.connect("read", c.lookupNodes[name].Box, reader.Box)
	}
}
