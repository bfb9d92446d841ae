package rules

import "strings"

// IsReserved reports whether a label or annotation is the engine's own, which no action may write.
func IsReserved(key string) bool {
	name, ours := strings.CutPrefix(key, Group+"/")
	return ours && name != "paused" && name != "requested-at"
}

func (c *compiler) refuseReserved(key string, at place) {
	if IsReserved(key) {
		c.errorf(at, "%s is reserved: of the keys under %s/, an action may write only paused and requested-at", key, Group).
			suggest("use a prefix of your own")
	}
}

// checkMarks refuses a manifest or a patch that writes one of the engine's labels or annotations.
func (c *compiler) checkMarks(f *formula) {
	for _, section := range []string{"labels", "annotations"} {
		for _, e := range f.yaml.get("metadata", section).pairs() {
			c.refuseReserved(e.name(), e.key.at)
		}
		// Those that come from a var show only in the template.
		for _, key := range c.rule.written(f.template, "metadata", section).Keys() {
			c.refuseReserved(key, f.yaml.keyAt("metadata", section, key))
		}
	}
}
