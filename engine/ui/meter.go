package ui

import "slices"

// share is how many of something are in one state.
type share struct {
	look
	count int
}

// segment is one part of a bar. X and Width are percentages.
type segment struct {
	look
	X, Width int
}

// meter divides a bar among some shares. Each that is not zero gets enough to be seen, even if it is one in 10,000.
func meter(total int, shares ...share) (segments []segment) {
	const leastWidth = 4
	shares = slices.DeleteFunc(shares, func(part share) bool { return part.count <= 0 })
	x, sum := 0, 0
	for i, part := range shares {
		sum += part.count
		later := len(shares) - 1 - i
		end := min(max(x+leastWidth, sum*100/max(total, sum)), 100-later*leastWidth)
		segments = append(segments, segment{look: part.look, X: x, Width: end - x})
		x = end
	}
	return segments
}
