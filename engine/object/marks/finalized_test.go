package marks_test

import (
	"strconv"
	"testing"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

func TestFinalizedKeepsTheNewestIDs(t *testing.T) {
	ids := make([]string, 5001)
	for i := range ids {
		o := site()
		o.ResourceVersion = strconv.Itoa(i)
		ids[i] = signer().ReceiptsID("site", o)
	}
	list := marks.Finalized("").With(ids[:2]...).With(ids[1:]...)
	same(t, list.IDs(), ids[1:])
	same(t, list.With(ids[1]), list)
	same(t, []bool{list.Has(ids[0]), list.Has(ids[1]), list.Has("")}, []bool{false, true, false})
	if len(list) > 64<<10 {
		t.Errorf("the list takes %d bytes", len(list))
	}
}

func TestRecordsThatNameTheirObjectApplyOnlyToItsRestoredSelf(t *testing.T) {
	sent, patched := receipts(), revert()
	sent.On = marks.NameOf(site().Ref)
	patched.On, patched.UID = marks.NameOf(site().Ref), site().UID
	sealedReceipts, err := signer().SealReceipts("site", site().UID, sent)
	same(t, err, nil)
	sealedRevert, err := signer().SealRevert(site(), patched)
	same(t, err, nil)
	for o, want := range map[*object.Object]bool{
		named("example.com/v1", "Site", "shop", "a", "new"):   true,
		named("example.com/v2", "Site", "shop", "a", "new"):   true,
		named("example.com/v1", "Site", "shop", "b", "new"):   false,
		named("example.com/v1", "Site", "other", "a", "new"):  false,
		named("example.com/v1", "Shop", "shop", "a", "new"):   false,
		named("other.example/v1", "Site", "shop", "a", "new"): false,
	} {
		got, err := signer().ReadReceipts("site", with(o, marks.ReceiptsAnnotation("wv", "site", o.Ref), sealedReceipts))
		reverts := signer().ReadReverts(with(o, revertKey, sealedRevert))
		if err != nil || got.Empty() == want || (len(reverts) == 1) != want {
			t.Errorf("%s in %s has %+v and %+v: %v", o.Ref, o.Kind.GroupVersion(), got, reverts, err)
		}
	}
	for _, other := range otherSigners() {
		restored := named("example.com/v1", "Site", "shop", "a", "new")
		same(t, len(other.ReadReverts(with(restored, revertKey, sealedRevert))), 0)
	}
}
