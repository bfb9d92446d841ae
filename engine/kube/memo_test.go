package kube

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestMemoLoadsOnceAndKeepsOnlySuccesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loads, failure := 0, errors.New("down")
		m := memo[string, int]{keep: func(int) bool { return true }, load: func(context.Context, string) (int, error) {
			time.Sleep(time.Millisecond)
			loads++
			return loads, failure
		}}
		expect := func(when string, want int) {
			t.Helper()
			var callers sync.WaitGroup
			for range 10 {
				callers.Go(func() {
					if got, _ := m.get(t.Context(), "a"); got != want {
						t.Errorf("%s: got result %d, want %d", when, got, want)
					}
				})
			}
			callers.Wait()
		}
		expect("at first", 1)
		failure = nil
		expect("just after a failure", 1)
		time.Sleep(memoTTL)
		expect("a second after a failure", 2)
		time.Sleep(time.Hour)
		expect("long after a success", 2)
		m.forget("a")
		expect("once forgotten", 3)
	})
}

func TestMemoSurvivesACallerThatIsCancelledOrPanics(t *testing.T) {
	for _, panics := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			impatient, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			m := memo[string, string]{load: func(ctx context.Context, key string) (string, error) {
				if ctx != impatient {
					return key, nil
				}
				if <-ctx.Done(); panics {
					panic("in a pass")
				}
				return "", ctx.Err()
			}}
			go func() {
				defer func() { _ = recover() }()
				_, _ = m.get(impatient, "a")
			}()
			synctest.Wait()
			if got, err := m.get(t.Context(), "a"); got != "a" || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}
