package ui

import (
	"slices"
	"testing"
)

func TestMeterShowsEveryShare(t *testing.T) {
	for _, c := range []struct {
		total, bad, good int
		want             []segment
	}{
		{0, 0, 0, nil},
		{4, 1, 1, []segment{{broken, 0, 25}, {fine, 25, 25}}},
		{10000, 1, 9999, []segment{{broken, 0, 4}, {fine, 4, 96}}},
		{10000, 9999, 1, []segment{{broken, 0, 96}, {fine, 96, 4}}},
		// An object that is being finalized can fail without counting as one of the rule's.
		{0, 2, -2, []segment{{broken, 0, 100}}},
	} {
		if got := meter(c.total, share{broken, c.bad}, share{fine, c.good}); !slices.Equal(got, c.want) {
			t.Errorf("%d and %d of %d: got %v, want %v", c.bad, c.good, c.total, got, c.want)
		}
	}
}
