package process

import "testing"

// If ports were only chosen at random, 600 of them would almost certainly include a duplicate.
func TestNoAddressIsGivenTwice(t *testing.T) {
	given := map[string]bool{}
	for range 600 {
		address, err := FreeAddress()
		if err != nil || given[address] {
			t.Fatalf("after %d, got %q, %v", len(given), address, err)
		}
		given[address] = true
	}
}
