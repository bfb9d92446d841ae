package rules

import (
	"fmt"

	"windvane.dev/windvane/rules/yamlnode"
)

// maxExpandedBytes limits the keys and values of a rule that uses libraries. A compiled expression takes a few hundred
// times the memory of its text.
const maxExpandedBytes = 1 << 20

// expansion is the size of some YAML, with each call of a function and each include in it written out. The limits of a
// rule apply to that, because a few lines that call each other twice can stand for billions.
type expansion struct {
	expressions, bytes int
	// maxBytes, if it is not zero, is a lower limit than maxExpandedBytes.
	maxBytes int
}

func sizeOf(n *yamlnode.Node) expansion {
	return expansion{expressions: countExpressions(n), bytes: countBytes(n)}
}

func countBytes(n *yamlnode.Node) int {
	count := len(n.Raw) + 1
	for _, item := range n.Items {
		count += countBytes(item)
	}
	for _, e := range n.Entries {
		count += countBytes(e.Key) + countBytes(e.Value)
	}
	return count
}

// add adds a size. The sums stop growing beyond the limits, so that they cannot overflow.
func (e *expansion) add(other expansion) {
	e.expressions = min(e.expressions+other.expressions, maxExpressions+1)
	e.bytes = min(e.bytes+other.bytes, maxExpandedBytes+1)
}

// problem returns the message for a size that is over a limit, or "".
func (e *expansion) problem() string {
	const lead = "with its functions and includes written out, this is over the limit of "
	switch {
	case e.expressions > maxExpressions:
		return fmt.Sprintf(lead+"%d expressions", maxExpressions)
	case e.maxBytes > 0 && e.bytes > e.maxBytes:
		return fmt.Sprintf(lead+"%d KiB", e.maxBytes>>10)
	case e.bytes > maxExpandedBytes:
		return fmt.Sprintf(lead+"%d MiB", maxExpandedBytes>>20)
	}
	return ""
}
