package chaos

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// children tampers with the children of the rules keeper and registrar.
type children struct {
	api  *client
	dice dice
	past *history
}

// newChildren notes the foreign objects that stand among the children from the start.
func newChildren(api *client, d dice, past *history) *children {
	api.put("ConfigMap/home/foreign", "data: {value: theirs}")
	for _, ref := range []string{"ConfigMap/home/foreign", "ServiceAccount/away/default"} {
		past.foreign[ref] = api.read(ref).ResourceVersion
	}
	return &children{api: api, dice: d, past: past}
}

// pickChild names a child that one of these parents may have.
func (c *children) pickChild(parents ...string) string {
	return strings.Replace(pick(c.dice,
		"ConfigMap/home/*-a", "ConfigMap/home/*-b", "ConfigMap/home/*-tuned", "Secret/home/*-password",
		"Role/home/*-extra",
		"ConfigMap/away/*-g0", "ConfigMap/away/*-g1", "ServiceAccount/away/*-ticket",
	), "*", pick(c.dice, parents...), 1)
}

func (c *children) edit() {
	ref := c.pickChild(append(parentNames(), "anchor")...)
	switch {
	case strings.HasPrefix(ref, "Secret/"), c.dice.chance(3):
		if child := c.api.patch(ref, "metadata: {annotations: {note: theirs}}"); child != nil {
			c.past.noted[ref] = child.GetUID()
		}
	case strings.HasPrefix(ref, "ConfigMap/"):
		c.api.patch(ref, "data: {value: "+pick(c.dice, "drifted", "null")+"}")
	default:
		c.api.patch(ref, "metadata: {annotations: {value: drifted}}")
	}
}

func (c *children) delete() { c.api.remove(c.pickChild(parentNames()...)) }

// copy copies a child's labels and annotations to a foreign object.
func (c *children) copy() {
	ref := c.pickChild(append(parentNames(), "anchor")...)
	child := c.api.get(ref)
	if child == nil {
		return
	}
	metadata, err := json.Marshal(metav1.ObjectMeta{Labels: child.GetLabels(), Annotations: child.GetAnnotations()})
	c.api.h.Must(err)
	ref = fmt.Sprint(strings.TrimSuffix(ref, child.GetName()), "copy-", len(c.api.journal))
	c.past.foreign[ref] = c.api.put(ref, "metadata: "+string(metadata)).GetResourceVersion()
}

// stripMarks removes the marks of a child that is always desired. If any other child lost them, the engine could not
// know that it should prune it.
func (c *children) stripMarks() {
	delete(c.past.noted, anchorChild)
	c.api.patch(anchorChild, pick(c.dice, "metadata: {labels: null}", "metadata: {annotations: null}",
		"metadata: {labels: null, annotations: null}"))
}
