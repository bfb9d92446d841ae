package chaos

import (
	"fmt"
	"time"
)

// notices changes the Gadgets that the rule notifier watches, and records each event for the oracle.
type notices struct {
	api  *client
	dice dice
	past *history
}

// edit causes one event for the notifier's hooks.
func (n *notices) edit() {
	ref, remove := "Gadget/home/"+pick(n.dice, "notice-0", "notice-1", "notice-2"), n.dice.chance(3)
	before, at := n.api.get(ref), time.Now()
	if before != nil && remove {
		n.api.remove(ref)
		n.past.happened[fmt.Sprint("deleted ", before.GetUID())] = at
		return
	}
	value := fmt.Sprint("v", len(n.api.journal))
	uid := n.api.put(ref, `{metadata: {labels: {notice: "true"}}, spec: {value: `+value+`}}`).GetUID()
	if before == nil {
		n.past.happened[fmt.Sprint("added ", uid)] = at
	} else {
		n.past.happened[fmt.Sprint("modified ", uid, " to ", value)] = at
	}
}
