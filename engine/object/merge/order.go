package merge

import (
	"slices"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Misordered returns the item names of an object's ordered lists (see [rules.IsOrderedList]) in which the declared
// items are not in the declared order. It returns none if there is no such list. Items that others have added may be
// anywhere. The object may be a projection that has only the names of items.
func Misordered(stored, declared any) (names []string) {
	if items, isList := stored.([]any); isList {
		declaredItems, _ := declared.([]any)
		for _, item := range items {
			if i := indexOfName(declaredItems, item); i >= 0 {
				names = append(names, Misordered(item, declaredItems[i])...)
			}
		}
		return names
	}
	entries, _ := stored.(map[string]any)
	declaredEntries, _ := declared.(map[string]any)
	for _, key := range jsonvalue.SortedKeys(entries) {
		if declaredEntries[key] == nil {
			continue
		}
		if rules.IsOrderedList(key) && !inOrder(entries[key], declaredEntries[key]) {
			for _, item := range AsList(entries[key]) {
				names = append(names, ScalarAt(item, "name"))
			}
		}
		if key != "env" { // The items of env hold no further list, and there may be thousands.
			names = append(names, Misordered(entries[key], declaredEntries[key])...)
		}
	}
	return names
}

// inOrder reports whether the items that two lists have in common are in the same order.
func inOrder(stored, declared any) bool {
	positions := map[string]int{}
	for i, item := range AsList(declared) {
		name := ScalarAt(item, "name")
		if _, repeated := positions[name]; repeated {
			return true // Only an atomic list can be applied like this, and its owner shows a change of order.
		}
		positions[name] = i
	}
	var order []int
	for _, item := range AsList(stored) {
		if position, isDeclared := positions[ScalarAt(item, "name")]; isDeclared {
			order = append(order, position)
		}
	}
	return slices.IsSorted(order)
}

func indexOfName(items []any, item any) int {
	name := ScalarAt(item, "name")
	return slices.IndexFunc(items, func(other any) bool { return name != "" && ScalarAt(other, "name") == name })
}
