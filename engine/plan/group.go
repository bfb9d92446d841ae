package plan

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object/redact"
)

// maxVariants is how many different diffs of the same fields are shown one by one.
const maxVariants = 3

// Group is some changes that one diff can stand for: one action has the same effect on the same fields of several
// objects of one kind.
type Group struct {
	// Changes is in the order of the plan. The first is the one to show.
	Changes []Change
	// OtherBefore and OtherAfter hold the paths at which some of the others have another old or new value than the
	// first. Both are empty if all the diffs are equal.
	OtherBefore, OtherAfter []string
}

// Groups sorts changes into groups, in the order of their first changes.
//
// Equal diffs always share a group. Those that differ only in their values do too, if there are too many to read. A
// diff that many have is kept apart from the rest, so that the few exceptions stand out.
func Groups(changes []Change) (groups []Group) {
	indexes := make([]int, len(changes))
	for i := range indexes {
		indexes[i] = i
	}
	shapes := commonest(len(changes), func(i int) (string, string) {
		c := changes[i]
		shape := c.shape()
		return shape, withoutNames(shape, c.Object, c.Parent)
	})
	var members [][]int
	for _, alike := range partition(indexes, func(i int) string { return changes[i].heading() + shapes[i] }) {
		members = append(members, splitVariants(alike, changes)...)
	}
	slices.SortFunc(members, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	for _, indexes := range members {
		var group Group
		for _, i := range indexes {
			group.Changes = append(group.Changes, changes[i])
		}
		group.compare()
		groups = append(groups, group)
	}
	return groups
}

// StopGroups sorts stops into groups whose messages are the same but for the names of their parents.
func StopGroups(stops []Stop) (groups [][]Stop) {
	messages := commonest(len(stops), func(i int) (string, string) {
		return stops[i].Message, withoutNames(stops[i].Message, stops[i].Parent)
	})
	keys := map[Name]string{}
	for i, stop := range stops {
		keys[stop.Parent] = stop.Reason + "\x00" + messages[i] + "\x00" + strings.Join(stop.NotReached, " ")
	}
	return partition(stops, func(stop Stop) string { return keys[stop.Parent] })
}

// heading is what all changes of a group have in common, apart from their diffs.
func (c Change) heading() string {
	parts := []string{string(c.Effect), c.Object.APIVersion, c.Object.Kind, c.Parent.Kind, c.Action}
	parts = append(parts, strconv.Itoa(len(c.Diff)))
	return strings.Join(append(parts, c.Notes()...), "\x00")
}

// shape lists the paths of a diff.
func (c Change) shape() string {
	var paths strings.Builder
	for _, field := range c.Diff {
		paths.WriteString("\x00" + field.Path)
	}
	return paths.String()
}

// splitVariants divides the changes of one shape into those that are shown together.
func splitVariants(alike []int, changes []Change) (groups [][]int) {
	variants := partition(alike, func(i int) string {
		text, _ := json.Marshal(changes[i].Diff) // A diff holds only decoded JSON.
		return string(text)
	})
	var rare [][]int
	for _, variant := range variants {
		if len(variant)*(maxVariants+1) > len(alike) {
			groups = append(groups, variant)
		} else {
			rare = append(rare, variant)
		}
	}
	if len(rare) <= maxVariants {
		return append(groups, rare...)
	}
	rest := slices.Concat(rare...)
	slices.Sort(rest)
	return append(groups, rest)
}

// compare sets OtherBefore and OtherAfter. All the diffs have as many fields, in the same order.
func (g *Group) compare() {
	before, after := sets.New[string](), sets.New[string]()
	addDifferences := func(paths sets.Set[string], path string, first, other any) {
		var d differ
		d.values(path, first, other, redact.Mask{Text: unredacted})
		for _, field := range d {
			paths.Insert(withoutItemKeys(path, field.Path))
		}
	}
	for _, other := range g.Changes[1:] {
		for i, field := range g.Changes[0].Diff {
			addDifferences(before, field.Path, field.Before, other.Diff[i].Before)
			addDifferences(after, field.Path, field.After, other.Diff[i].After)
		}
	}
	g.OtherBefore, g.OtherAfter = sets.List(before), sets.List(after)
}

var itemKey = regexp.MustCompile(`\[(name|type)=[^\]]*\]`)

// withoutItemKeys drops the keys of list items from the part of a path that follows a prefix. If each object names an
// item after itself, there would otherwise be a path for each.
func withoutItemKeys(prefix, path string) string {
	return prefix + itemKey.ReplaceAllString(strings.TrimPrefix(path, prefix), "[]")
}

// commonest takes two texts for each of some items, and returns for each item the one that more items have. A text
// without an object's name matches that of other objects, unless the name is a word that all of them contain.
func commonest(count int, texts func(i int) (asItIs, withoutNames string)) []string {
	chosen, others := make([]string, count), make([]string, count)
	literal, nameless := map[string]int{}, map[string]int{}
	for i := range count {
		chosen[i], others[i] = texts(i)
		literal[chosen[i]]++
		nameless[others[i]]++
	}
	for i := range count {
		if nameless[others[i]] > literal[chosen[i]] {
			chosen[i] = others[i]
		}
	}
	return chosen
}

// withoutNames replaces the names and namespaces of some objects in a text, wherever they are not part of a word.
func withoutNames(text string, objects ...Name) string {
	for _, o := range objects {
		text = replaceWord(replaceWord(text, o.Name), o.Namespace)
	}
	return text
}

func replaceWord(text, word string) string {
	if word == "" || !strings.Contains(text, word) {
		return text
	}
	isAlphanumeric := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	var replaced strings.Builder
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], word) && !isAlphanumeric(i-1) && !isAlphanumeric(i+len(word)) {
			replaced.WriteByte('*')
			i += len(word) - 1
		} else {
			replaced.WriteByte(text[i])
		}
	}
	return replaced.String()
}

// partition divides items by a key, and keeps their order.
func partition[T any](items []T, key func(T) string) (parts [][]T) {
	indexes := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, known := indexes[k]; !known {
			indexes[k] = len(parts)
			parts = append(parts, nil)
		}
		parts[indexes[k]] = append(parts[indexes[k]], item)
	}
	return parts
}
