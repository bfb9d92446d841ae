package expression

import (
	"fmt"
	"strings"
)

// Nearest returns the one among the names that name is most likely a slip for, or "" if none is close.
func Nearest(name string, among []string) string {
	const longest = 256
	if len(name) > longest {
		return ""
	}
	nearest, least := "", min(max(len(name)/3, 1), 3)+1
	for _, candidate := range among {
		if gap := len(candidate) - len(name); gap >= least || -gap >= least {
			continue
		}
		if d := distance(strings.ToLower(name), strings.ToLower(candidate)); d < least && d < len(name) {
			nearest, least = candidate, d
		}
	}
	return nearest
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b string) int {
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

func didYouMean(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", name)
}
