package marks_test

import (
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/engine/object/marks"
)

func FuzzOnlyWhatWasSignedVerifies(f *testing.F) {
	for _, seed := range []string{
		storedChild, storedReceipts, storedRevert,
		"", "v1  null", "v2 x {}", `v1 x {"parent":{"apiVersion":"a/b/c"}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, stored := range verifiesAs(t, signer(), text) {
			same(t, text, stored)
		}
		marks.Parents(with(deployment(), marks.ChildAnnotation, text))
		marks.ReceiptInstances("site", with(site(), receiptsKey, text))
	})
}

// Later requests are rendered from saved values, so storing a value in a receipt must not change it.
func FuzzASavedValueReadsBack(f *testing.F) {
	for _, seed := range []string{
		`9007199254740993`, `-9223372036854775808`, `1e21`, `0.1`,
		`""`, `false`, `[]`, `{}`, `{"a b":[null,"\u2028<"]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var saved any
		if kjson.Unmarshal(data, &saved) != nil {
			return
		}
		// The first round trip may turn a whole float into an integer.
		once := throughAReceipt(t, saved)
		same(t, throughAReceipt(t, once), once)
		if _, isFloat := saved.(float64); !isFloat && isScalar(saved) {
			same(t, once, saved)
		}
	})
}

func isScalar(value any) bool {
	switch value.(type) {
	case []any, map[string]any:
		return false
	}
	return true
}

func throughAReceipt(t *testing.T, saved any) any {
	t.Helper()
	requests := map[string][]marks.Receipt{"a": {{Saved: marks.Value{JSON: saved}}}}
	text, err := signer().SealReceipts("site", site().UID, marks.Receipts{Requests: requests})
	if err != nil {
		t.Fatal(err)
	}
	got, err := signer().ReadReceipts("site", with(site(), receiptsKey, text))
	if err != nil {
		t.Fatal(err)
	}
	return got.Requests["a"][0].Saved.JSON
}
