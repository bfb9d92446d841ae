package jsonvalue

import "testing"

func mustDecode(t *testing.T, text string) any {
	t.Helper()
	v, err := Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// A change to any of these hashes would rename children and restart workloads.
func TestHashIsFrozen(t *testing.T) {
	for text, want := range map[string]string{
		`null`:                         "88561e211e862344",
		`"a"`:                          "e34d1fb77f49bbb6",
		`1.0`:                          "0889a34434e586e9",
		`{"b": [true, 0.5], "a": "é"}`: "5bdf631dbdf12697",
	} {
		if got := Hash(mustDecode(t, text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestEqualAgreesWithHash(t *testing.T) {
	// The values in a group are equal to each other and to no value in another group.
	groups := [][]any{
		{nil}, {false}, {""}, {"1"},
		{int64(1), 1.0},
		{int64(1<<53 + 1)},
		{int64(1 << 53), float64(1 << 53)},
		{int64(1<<63 - 1)},
		{float64(1 << 63)},
		{[]any{}, []any(nil)},
		{map[string]any{}, map[string]any(nil)},
		{map[string]any{"a": nil}},
	}
	group := map[*any]int{}
	for i := range groups {
		for j := range groups[i] {
			group[&groups[i][j]] = i
		}
	}
	for a := range group {
		for b := range group {
			want := group[a] == group[b]
			if Equal(*a, *b) != want || (Hash(*a) == Hash(*b)) != want {
				t.Errorf("%#v and %#v: want equal to be %v", *a, *b, want)
			}
		}
	}
}
