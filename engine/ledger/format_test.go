package ledger

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
)

func encoded(t rapid.TB, c content) corev1.Secret {
	t.Helper()
	s, err := encode("wv", c, metav1.ObjectMeta{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func instanceContent() content {
	return content{
		identity: Identity{ID: "abc", Key: bytes.Repeat([]byte("k"), keySize)}, stopped: true,
		pauses: map[string]Pause{"site": {Revision: "r1", Until: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}},
	}
}

// noise returns random bytes, which do not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func TestTheInstancesSecretIsFrozen(t *testing.T) {
	want := corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:   "windvane.wv",
			Labels: map[string]string{"windvane.dev/ledger": "wv", "app.kubernetes.io/managed-by": "windvane"},
		},
		Type: "windvane.dev/ledger",
		Data: map[string][]byte{
			"format": []byte("1"), "id": []byte("abc"), "key": bytes.Repeat([]byte("k"), 32), "stopped": []byte("true"),
			"pauses": []byte(`{"site":{"revision":"r1","until":"2030-01-02T03:04:05Z"}}`),
		},
	}
	if diff := cmp.Diff(want, encoded(t, instanceContent())); diff != "" {
		t.Error(diff)
	}
	if got, err := decode(want); err != nil || !reflect.DeepEqual(got, instanceContent()) {
		t.Errorf("it reads as %+v, %v", got, err)
	}
}

func TestAnUninstallIsFrozen(t *testing.T) {
	c := instanceContent()
	c.uninstall = uninstall{Release: "u", Until: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}
	s := encoded(t, c)
	if got := string(s.Data["uninstall"]); got != `{"release":"u","until":"2030-01-02T03:04:05Z"}` {
		t.Error(got)
	}
	if got, err := decode(s); err != nil || !reflect.DeepEqual(got, c) {
		t.Errorf("it reads as %+v, %v", got, err)
	}
}

func TestARulesSecretIsFrozen(t *testing.T) {
	s := encoded(t, content{entry: Entry{
		Name: "site", Origin: "/rules", Source: "/rules/a.yaml", Text: "kind: Rule", GoodRevision: "r1", Revision: "r2",
		State: "Invalid", Message: "why", Counts: Counts{Objects: 1, Children: 2}, Formerly: []string{"old"},
		Finalizers:  []FinalizerScope{{Name: "f", APIVersion: "v1", Kind: "Pod", Namespace: "a"}},
		ChildScopes: []ChildScope{{Cluster: "far", APIVersion: "v1", Kind: "Secret", Namespace: "b", Patched: true}},
		RemovedAt:   time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
	}})
	const want = `{"name":"site","origin":"/rules","source":"/rules/a.yaml","goodRevision":"r1","revision":"r2",` +
		`"state":"Invalid","message":"why","objects":1,"children":2,"formerly":["old"],` +
		`"finalizers":[{"name":"f","apiVersion":"v1","kind":"Pod","namespace":"a"}],` +
		`"places":[{"cluster":"far","apiVersion":"v1","kind":"Secret","namespace":"b","patched":true}],` +
		`"removedAt":"2030-01-02T03:04:05Z"}`
	if s.Name != "windvane.wv.site" || string(s.Data["entry"]) != want {
		t.Errorf("got %s with %s", s.Name, s.Data["entry"])
	}
	if text, err := decompress(s.Data["text"]); text != "kind: Rule" || err != nil {
		t.Errorf("the text is %q, %v", text, err)
	}
}

// An entry that read back differently would be written again at every update.
func TestAnEntryReadsBackAsItWasWritten(t *testing.T) {
	anyText := rapid.Map(rapid.SliceOf(rapid.Byte()), func(data []byte) string { return string(data) })
	times := []time.Time{{}, time.Now(), time.Now().In(time.FixedZone("", 3600))}
	rapid.Check(t, func(t *rapid.T) {
		entry := Entry{
			Name: "site", Origin: anyText.Draw(t, "origin"), Source: anyText.Draw(t, "source"), Text: anyText.Draw(t, "text"),
			Message:     strings.Repeat(anyText.Draw(t, "message"), rapid.IntRange(1, maxMessage).Draw(t, "repeats")),
			Formerly:    rapid.SliceOf(rapid.String()).Draw(t, "formerly"),
			ChildScopes: rapid.SliceOf(rapid.Make[ChildScope]()).Draw(t, "scopes"),
			RemovedAt:   rapid.SampledFrom(times).Draw(t, "removed"),
		}.canonical()
		got, err := decode(encoded(t, content{entry: entry}))
		if err != nil || !reflect.DeepEqual(got.entry, entry) || len(entry.Message) > maxMessage {
			t.Fatal(err, len(entry.Message), cmp.Diff(entry, got.entry))
		}
	})
}

func TestSecretNamesAreValidAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, pair := range [][2]string{
		{"a", "b"}, {"a.b", ""}, {"a-b", ""}, {"a", ""}, {"a.b", "c"}, {strings.Repeat("a", 53), strings.Repeat("b", 63)},
	} {
		name := secretName(pair[0], pair[1])
		if problems := validation.IsDNS1123Subdomain(name); seen[name] || len(problems) > 0 {
			t.Errorf("%q returns %s, which is taken or invalid: %s", pair, name, problems)
		}
		seen[name] = true
	}
}

func TestOthersMetadataStays(t *testing.T) {
	metadata := metav1.ObjectMeta{Labels: map[string]string{"backup": "daily"}, Finalizers: []string{"f"}}
	s, err := encode("wv", instanceContent(), metadata)
	if err != nil || s.Labels["backup"] != "daily" || len(s.Finalizers) != 1 {
		t.Errorf("got %+v, %v", s.ObjectMeta, err)
	}
}

func TestADamagedSecretIsAnError(t *testing.T) {
	var bomb bytes.Buffer
	writer := gzip.NewWriter(&bomb)
	_, _ = writer.Write(make([]byte, maxText+1))
	_ = writer.Close()
	rule := content{entry: Entry{Name: "site", Text: "kind: Rule"}}
	whole := encoded(t, rule).Data[textKey]
	for _, c := range []struct {
		of      content
		key     string
		value   []byte
		message string
	}{
		{rule, formatKey, nil, `"format"`},
		{rule, formatKey, []byte("3"), "upgrade Windvane"},
		{rule, entryKey, []byte("{"), `"entry"`},
		{rule, entryKey, []byte("{}"), `"entry"`},
		{rule, entryKey, nil, "damaged"},
		{rule, textKey, nil, `"text"`},
		{rule, textKey, whole[:len(whole)-1], `"text"`},
		{rule, textKey, bomb.Bytes(), `"text"`},
		{instanceContent(), idKey, nil, `"id"`},
		{instanceContent(), signingKey, []byte("short"), `"key"`},
		{instanceContent(), uninstallKey, []byte("[]"), `"uninstall"`},
		{instanceContent(), pausesKey, []byte("[]"), `"pauses"`},
	} {
		s := encoded(t, c.of)
		s.Data[c.key] = c.value
		if _, err := decode(s); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%s = %.20q returns %v; want %s", c.key, c.value, err, c.message)
		}
	}
	if _, err := decode(corev1.Secret{Type: "Opaque"}); err == nil || !strings.Contains(err.Error(), "Opaque") {
		t.Errorf("another's Secret returns %v", err)
	}
}

func TestWhatASecretCannotHoldIsRefused(t *testing.T) {
	if err := CheckText(noise(maxCompressed)); err == nil || !strings.Contains(err.Error(), "768 KiB") {
		t.Errorf("a large text returns %v", err)
	}
	for _, text := range []string{noise(maxCompressed - 1024), strings.Repeat("kind: Rule\n", 400_000)} {
		if err := CheckText(text); err != nil {
			t.Errorf("%d bytes: %v", len(text), err)
		}
		encoded(t, content{entry: Entry{Name: "site", Text: text, Message: strings.Repeat("<", maxSecret)}.canonical()})
	}
	large := Entry{Name: "site", ChildScopes: make([]ChildScope, 40_000)}
	_, err := encode("wv", content{entry: large}, metav1.ObjectMeta{})
	if err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("40,000 child scopes return %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range []content{instanceContent(), {entry: Entry{Name: "site", Text: "kind: Rule"}}} {
		seed, _ := json.Marshal(encoded(f, c))
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s corev1.Secret
		if json.Unmarshal(data, &s) != nil {
			return
		}
		if c, err := decode(s); err == nil && (c.entry.Name == "") == (c.identity.ID == "") {
			t.Errorf("it is not either a rule or an identity: %+v", c)
		}
	})
}
