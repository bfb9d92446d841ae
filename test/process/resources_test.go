package process

import "testing"

// By chance alone, some two of so many would be the same.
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
