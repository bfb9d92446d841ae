// Package suggest finds the name that a user probably meant, for "did you mean" hints in error messages.
package suggest

import (
	"fmt"
	"strings"
)

// maxNameLength bounds the quadratic cost of editDistance.
const maxNameLength = 256

// Nearest returns the candidate of which name is most likely a misspelling, or "" if none is close. It ignores case,
// and allows one edit for every three characters of the name, at least one and at most three.
func Nearest(name string, candidates []string) string {
	if len(name) > maxNameLength {
		return ""
	}
	nearest := ""
	maxEdits := min(max(len(name)/3, 1), 3, len(name)-1)
	for _, candidate := range candidates {
		if len(candidate) > len(name)+maxEdits || len(candidate) < len(name)-maxEdits {
			continue
		}
		if edits := editDistance(strings.ToLower(name), strings.ToLower(candidate)); edits <= maxEdits {
			nearest = candidate
			maxEdits = edits - 1 // A later candidate must be strictly closer to replace this one.
		}
	}
	return nearest
}

// DidYouMean returns the hint that proposes a name, or "" if the name is empty.
func DidYouMean(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", name)
}

// Hint returns the hint that proposes the Nearest candidate, or "" if none is close.
func Hint(name string, candidates []string) string { return DidYouMean(Nearest(name, candidates)) }

// editDistance counts the insertions, deletions, replacements and swaps of adjacent bytes that turn a into b. This is
// the optimal string alignment distance, which needs only the last three rows of its table.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
