package ui

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestResultsNeverHoldUpAPageAndLoadOnlyWhatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tasks sync.WaitGroup
		defer tasks.Wait()
		r := newResults[int](t.Context(), &tasks, time.Minute)
		loads := 0
		expect := func(inputs string, want int, wantErr error) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), pageTimeout)
			defer cancel()
			got, err := r.get(ctx, "key", inputs, func(context.Context) (int, error) {
				time.Sleep(pageTimeout * 3 / 2)
				loads++
				return loads, nil
			})
			if got != want || !errors.Is(err, wantErr) {
				t.Errorf("with the inputs %s: got %d, %v; want %d, %v", inputs, got, err, want, wantErr)
			}
		}
		expect("a", 0, errLoading)
		expect("a", 1, nil) // This request joins the load in flight.
		expect("a", 1, nil)
		expect("b", 1, nil) // It is too soon after a slow load for another.
		expect("b", 1, nil)
		time.Sleep(3 * pageTimeout)
		expect("b", 1, nil) // The earlier result is shown until the new one is there.
		expect("b", 2, nil)
		time.Sleep(time.Minute + time.Second)
		expect("b", 2, nil)
		expect("b", 3, nil)
		time.Sleep(2 * idleLimit)
		expect("b", 0, errLoading) // One that nobody has looked at for long is too old to show.
	})
}
