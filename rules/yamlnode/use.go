package yamlnode

import "strings"

// UsedAt returns a copy of a part of a library whose errors also give the position at which it is used.
func (n *Node) UsedAt(caller Cursor) *Node {
	used := *n.At.text
	used.usedAt = &caller
	return n.copyInto(&used)
}

func (n *Node) copyInto(t *text) *Node {
	c := *n
	c.At.text = t
	c.Items, c.Entries = nil, nil
	for _, item := range n.Items {
		c.Items = append(c.Items, item.copyInto(t))
	}
	for _, e := range n.Entries {
		c.Entries = append(c.Entries, Entry{Key: e.Key.copyInto(t), Value: e.Value.copyInto(t)})
	}
	return &c
}

// uses returns the end of an error message that lists the uses which lead to the cursor, or "" if there are none.
func (p Cursor) uses() string {
	var positions []string
	for at := p.text.usedAt; at != nil; at = at.text.usedAt {
		positions = append(positions, at.Position().String())
	}
	if positions == nil {
		return ""
	}
	// A long chain is shortened to its two ends.
	if len(positions) > 3 {
		positions = []string{positions[0], "…", positions[len(positions)-1]}
	}
	return " (used at " + strings.Join(positions, ", from ") + ")"
}
