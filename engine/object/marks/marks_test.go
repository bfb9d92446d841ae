package marks_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

func signer() *marks.Signer { return marks.NewSigner("wv", "id", []byte("key")) }

// otherSigners have the same instance name as signer, but another id or key.
func otherSigners() []*marks.Signer {
	return []*marks.Signer{marks.NewSigner("wv", "other", []byte("key")), marks.NewSigner("wv", "id", []byte("other"))}
}

func named(apiVersion, kind, namespace, name string, uid types.UID) *object.Object {
	ref := object.Ref{Kind: schema.FromAPIVersionAndKind(apiVersion, kind), Namespace: namespace, Name: name}
	return &object.Object{Ref: ref, UID: uid}
}

func site() *object.Object { return named("example.com/v1", "Site", "shop", "a", "uid-a") }

func deployment() *object.Object { return named("apps/v1", "Deployment", "shop", "web", "uid-web") }

func with(o *object.Object, key, text string) *object.Object {
	o.Annotations = object.Pairs{{Key: key, Value: text}}
	return o
}

func child() marks.Child {
	return marks.Child{
		Claim: signer().Claim("site", site()), Action: "web", Reclaim: marks.WithParent,
		Owned: true, Manifest: "m", Key: "k", Depth: 1,
	}
}

func receipts() marks.Receipts {
	return marks.Receipts{
		Instance: "wv", Rule: "site", UID: "uid-a", Clusters: []string{"far"},
		Phase: marks.Finalizing, Since: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Writes: 2,
		Requests: map[string][]marks.Receipt{
			"register": {{Digest: "d", Pending: "p", Saved: marks.Value{JSON: int64(1<<53 + 1)}}},
		},
	}
}

func revert() marks.Revert {
	return marks.Revert{Claim: signer().Claim("site", site()), Fields: []marks.Overwrite{
		{
			Subresource: "scale", Path: marks.Value{JSON: []any{"spec", "replicas"}},
			Was: marks.Value{JSON: int64(0)}, Set: marks.Value{JSON: int64(3)},
		},
		{Path: marks.Value{JSON: []any{"env", map[string]any{"name": "A"}}}, Existed: 1, Set: marks.Value{JSON: false}},
	}}
}

// Values like these exist in users' clusters, so every version must read and write exactly these bytes.
const (
	storedClaim = `"instance":"wv","rule":"site",` +
		`"parent":{"apiVersion":"example.com/v1","kind":"Site","namespace":"shop","name":"a","uid":"uid-a"}`
	storedChild = `v1 keF8N18rN0WBnqStKRJ_tKjH {` + storedClaim +
		`,"action":"web","reclaim":"withParent","owned":true,"manifest":"m","key":"k","depth":1}`
	storedReceipts = `v1 VZLhn0e5vfidJymiApl9A1QA {"instance":"wv","rule":"site","uid":"uid-a",` +
		`"requests":{"register":[{"digest":"d","pending":"p","saved":9007199254740993}]},` +
		`"clusters":["far"],"phase":"finalizing",` +
		`"since":"2030-01-02T03:04:05Z","writes":2}`
	storedRevert = `v1 EKL1je4MAJmX-kDOyRwkW1kz {` + storedClaim + `,"fields":[` +
		`{"subresource":"scale","path":["spec","replicas"],"was":0,"set":3},` +
		`{"path":["env",{"name":"A"}],"existed":1,"set":false}]}`
	receiptsKey = "windvane.dev/receipts-002e6c48fc672bd9"
	revertKey   = "windvane.dev/revert-48d01b0b3a651173"
)

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStoredFormatsAreFrozen(t *testing.T) {
	text := func(text string, err error) string {
		same(t, err, nil)
		return text
	}
	same(t, text(signer().SealChild(deployment().Ref, child())), storedChild)
	same(t, text(signer().SealReceipts("site", "uid-a", receipts())), storedReceipts)
	same(t, text(signer().SealRevert(deployment(), revert())), storedRevert)
	same(t, text(signer().Digest(map[string]any{"b": []any{1.5, nil}, "a": "<é>"})), "bFGqiZ-9T1I7Hs6jMxU5vkAj")
	same(t, marks.ReceiptsAnnotation("wv", "site", site().Ref), receiptsKey)
	same(t, marks.RevertAnnotation(revert().Claim), revertKey)
	same(t, marks.PatchedLabel("wv"), "windvane.dev/patched-078339967a4531c0")
	same(t, marks.Finalizer("wv", "site"), "site.wv.windvane.dev/finalizer")
	same(t, marks.ChildManager("wv"), "windvane/wv")
	same(t, marks.StatusManager("wv", "site"), "windvane/wv/site")
	same(t, marks.PatchManager("wv", "site"), "windvane:wv:site")
}

func TestAMarkVerifiesOnlyOnItsChild(t *testing.T) {
	for o, want := range map[*object.Object]bool{
		deployment(): true,
		named("apps/v2", "Deployment", "shop", "web", "new"):  true,
		named("other/v1", "Deployment", "shop", "web", "new"): false,
		named("apps/v1", "ReplicaSet", "shop", "web", "new"):  false,
		named("apps/v1", "Deployment", "other", "web", "new"): false,
		named("apps/v1", "Deployment", "shop", "other", "n"):  false,
		named("apps/v1", "Deployment", "sho", "pweb", "new"):  false,
	} {
		mark, verified := signer().ReadChild(with(o, marks.ChildAnnotation, storedChild))
		same(t, mark, new(child()))
		if verified != want {
			t.Errorf("on %s in %s, verified is %v", o.Ref, o.Kind.GroupVersion(), verified)
		}
	}
}

func TestReceiptsApplyOnlyToTheirObjectAndRule(t *testing.T) {
	got, err := signer().ReadReceipts("site", with(site(), receiptsKey, storedReceipts))
	same(t, err, nil)
	same(t, got, receipts())
	same(t, marks.ReceiptInstances("site", with(site(), receiptsKey, storedReceipts)), []string{"wv"})
	for _, other := range []*object.Object{named("example.com/v1", "Site", "shop", "a", "new"), deployment()} {
		if got, err := signer().ReadReceipts("site", with(other, receiptsKey, storedReceipts)); err != nil || !got.Empty() {
			t.Errorf("a copy on %s returns %+v, %v", other.Ref, got, err)
		}
		same(t, marks.ReceiptInstances("site", other), nil)
	}
	moved := with(site(), marks.ReceiptsAnnotation("wv", "other", site().Ref), storedReceipts)
	if got, err := signer().ReadReceipts("other", moved); err == nil {
		t.Errorf("another rule takes them: %+v", got)
	}
}

func TestARevertVerifiesOnlyOnItsTarget(t *testing.T) {
	target := with(deployment(), revertKey, storedRevert)
	same(t, signer().ReadReverts(target), map[string]marks.Revert{revertKey: revert()})
	same(t, marks.Parents(target), []object.Ref{site().Unversioned()})
	target.UID = "new"
	same(t, len(signer().ReadReverts(target)), 0)
}

// verifiesAs tries an annotation value as a child mark, as receipts and as a revert record. For each type as which it
// verifies, it returns the genuine stored value.
func verifiesAs(t *testing.T, s *marks.Signer, text string) (stored []string) {
	t.Helper()
	if _, verified := s.ReadChild(with(deployment(), marks.ChildAnnotation, text)); verified {
		stored = append(stored, storedChild)
	}
	if _, err := s.ReadReceipts("site", with(site(), receiptsKey, text)); err == nil {
		stored = append(stored, storedReceipts)
	} else if !strings.Contains(err.Error(), receiptsKey) {
		t.Errorf("the error does not name the annotation: %v", err)
	}
	if len(s.ReadReverts(with(deployment(), revertKey, text))) > 0 {
		stored = append(stored, storedRevert)
	}
	return stored
}

func TestAnotherIdentityVerifiesNothing(t *testing.T) {
	for _, other := range otherSigners() {
		for _, text := range []string{storedChild, storedReceipts, storedRevert} {
			same(t, verifiesAs(t, other, text), nil)
		}
	}
}

func TestNoEditedValueVerifies(t *testing.T) {
	for _, text := range []string{storedChild, storedReceipts, storedRevert} {
		same(t, verifiesAs(t, signer(), text), []string{text})
		for i := range len(text) {
			for _, edited := range []string{
				text[:i],
				text[:i] + text[i+1:],
				text[:i] + string(text[i]^1) + text[i+1:],
				text[:i+1] + " " + text[i+1:],
			} {
				if verifiesAs(t, signer(), edited) != nil {
					t.Fatalf("it accepts %s", edited)
				}
			}
		}
	}
}

func TestTheLongestNamesAreValid(t *testing.T) {
	instance, rule := strings.Repeat("i", marks.MaxInstanceName), strings.Repeat("r", 63)
	parent := named("example.com/v1", "Site", rule, strings.Repeat("n", 253), "uid")
	for _, name := range []string{
		marks.Finalizer(instance, rule), marks.PatchedLabel(instance), marks.ReceiptsAnnotation(instance, rule, parent.Ref),
		marks.RevertAnnotation(marks.NewSigner(instance, "id", nil).Claim(rule, parent)),
	} {
		same(t, len(validation.IsQualifiedName(name)), 0)
	}
	for _, manager := range []string{
		marks.ChildManager(instance), marks.StatusManager(instance, rule), marks.PatchManager(instance, rule),
	} {
		if len(manager) > 128 {
			t.Errorf("%s has %d bytes", manager, len(manager))
		}
	}
}

func TestInstanceIsParsedFromNames(t *testing.T) {
	for _, c := range []struct {
		read       func(name, rule string) (string, bool)
		name, want string
	}{
		{marks.FinalizerInstance, marks.Finalizer("a.b", "site"), "a.b"},
		{marks.FinalizerInstance, marks.Finalizer("wv", "site-2"), ""},
		{marks.FinalizerInstance, "site.example.com/finalizer", ""},
		{marks.StatusInstance, marks.StatusManager("wv", "site"), "wv"},
		{marks.StatusInstance, marks.StatusManager("wv", "my-site"), ""},
		{marks.StatusInstance, marks.ChildManager("site"), ""},
	} {
		if got, ok := c.read(c.name, "site"); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%s returns %q, %v", c.name, got, ok)
		}
	}
}

func TestHold(t *testing.T) {
	const finalizer = "example.com/backup"
	key := marks.HoldAnnotation(finalizer, site().Ref)
	text, err := signer().SealHold(finalizer, site().UID)
	const want = `windvane.dev/hold-580c48217b3adfe8: v1 o_depOT8MlUB_CU0ka8DtRfH {"instance":"wv","uid":"uid-a"}`
	if stored := key + ": " + text; err != nil || stored != want {
		t.Errorf("got %s, %v", stored, err)
	}
	for i, reader := range append(otherSigners(), signer()) {
		instance, verified := reader.ReadHold(finalizer, with(site(), key, text))
		if instance != "wv" || verified != (i == len(otherSigners())) {
			t.Errorf("reader %d: got %q, %v", i, instance, verified)
		}
	}
	copied := with(named("example.com/v1", "Site", "shop", "a", "other"), key, text)
	if instance, verified := signer().ReadHold(finalizer, copied); instance != "" || verified {
		t.Errorf("a copy: got %q, %v", instance, verified)
	}
}

func TestExpressionsSeeWhatUsersWriteAndNoRecord(t *testing.T) {
	for key, hidden := range map[string]bool{
		marks.InstanceLabel: true, marks.ChildAnnotation: true, marks.PatchedLabel("wv"): true,
		receiptsKey: true, revertKey: true,
		marks.HoldAnnotation("example.com/clean-up", site().Ref): true,
		marks.Paused: false, marks.RequestedAt: false, marks.Namespaces: false, "example.com/hold-a": false,
	} {
		if object.Hidden(key) != hidden {
			t.Errorf("Hidden(%q) is %t", key, !hidden)
		}
	}
}

func TestNamesAnyFindsTheRuleOfEachStoredClaim(t *testing.T) {
	for key, text := range map[string]string{marks.ChildAnnotation: storedChild, revertKey: storedRevert} {
		o := with(deployment(), key, text)
		same(t, marks.NamesAny(o, []string{"other", "site"}), true)
		same(t, marks.NamesAny(o, []string{"sit", "sites", "wv", "web"}), false)
	}
	same(t, marks.NamesAny(with(site(), receiptsKey, storedReceipts), []string{"site"}), false)
	same(t, marks.NamesAny(nil, []string{"site"}), false)
}
