package replay

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestACheckpointThatCannotBeStoredBacksOff(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	u := &unelectedCheckpoints{triedAt: start}
	var tried []int
	for second := range 126 {
		now := start.Add(time.Duration(second) * time.Second)
		if !u.isDue(true, false, now) {
			continue
		}
		tried = append(tried, second)
		if second < 100 {
			u.noteAttempt(errors.New("forbidden"), now)
		} else {
			u.noteAttempt(nil, now)
		}
	}
	if want := []int{0, 1, 3, 7, 15, 31, 63, 123, 124, 125}; !slices.Equal(tried, want) {
		t.Errorf("it was tried in the seconds %v, want %v", tried, want)
	}
	u.noteAttempt(errors.New("unreachable"), start)
	if !u.isDue(false, true, start) {
		t.Error("the backoff holds back the last attempt before the engine exits")
	}
}
