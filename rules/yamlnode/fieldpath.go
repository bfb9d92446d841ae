package yamlnode

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
)

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// fieldAt returns the path, such as spec.actions[0].name, of the innermost key or item that holds a cursor. The node
// must be written as JSON, in which no map or list begins at the same place as its first element.
func (n *Node) fieldAt(p Cursor) string {
	var path strings.Builder
	for n != nil {
		entry := sort.Search(len(n.Entries), func(i int) bool { return n.Entries[i].Key.At.index > p.index }) - 1
		item := sort.Search(len(n.Items), func(i int) bool { return n.Items[i].At.index > p.index }) - 1
		switch {
		case item >= 0:
			path.WriteString("[" + strconv.Itoa(item) + "]")
			n = n.Items[item]
		case entry < 0:
			n = nil
		case plainKey.MatchString(n.Entries[entry].Name()):
			path.WriteString("." + n.Entries[entry].Name())
			n = n.Entries[entry].Value
		default:
			path.WriteString("[" + strconv.Quote(n.Entries[entry].Name()) + "]")
			n = n.Entries[entry].Value
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}
