package cores

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAllCoresAreUsedOnlyWhileOneIsNotEnough(t *testing.T) {
	for name, c := range map[string]struct {
		// loads is the CPU use in each second, in cores.
		loads []float64
		want  []string
	}{
		"light work":               {[]float64{0, 0.5, 0.1}, []string{"one at 0s"}},
		"a burst":                  {[]float64{0, 1, 0, 0, 0, 0}, []string{"one at 0s", "all at 1.2s", "one at 4.2s"}},
		"bursts with short pauses": {[]float64{1, 0, 3, 0, 0.7, 0}, []string{"one at 0s", "all at 200ms"}},
		"a second burst": {
			[]float64{1, 0, 0, 0, 1}, []string{"one at 0s", "all at 200ms", "one at 3.2s", "all at 4.2s"},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			used := func() (sum time.Duration) {
				for i, load := range c.loads {
					within := min(max(time.Since(began)-time.Duration(i)*time.Second, 0), time.Second)
					sum += time.Duration(load * float64(within))
				}
				return sum
			}
			var got []string
			note := func(what string) func() {
				return func() { got = append(got, fmt.Sprint(what, " at ", time.Since(began))) }
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(len(c.loads))*time.Second)
			defer cancel()
			govern(ctx, used, note("one"), note("all"))
			if !slices.Equal(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		})
	}
}
