package chaos

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// count holds the numbers that `windvane status` reports for a rule, and that its ledger entry stores.
type count struct{ Objects, Children, Waiting, Failing int }

// checkPublished returns an error unless the engine has published these counts, and the states of settled rules. The
// cluster can be right long before that, while an object whose last pass met a fault waits for its retry.
func (t *trial) checkPublished(counts map[string]count) error {
	got := map[string]count{}
	for name, status := range t.engines.files().Status() {
		got[name] = count{status.Objects, status.Children, status.Waiting, status.Failing}
		if status.State != "Running" && (name != "keeper" || !t.past.broken) {
			return fmt.Errorf("unpublished: the status of %s is %+v", name, status)
		}
	}
	if !maps.Equal(got, counts) {
		return fmt.Errorf("unpublished: the counts are %+v, want %+v", got, counts)
	}
	return cmp.Or(t.checkStuckObjects(), t.checkLedger(counts), t.fleet.releases.checkObjectStatus())
}

// checkStuckObjects returns an error if the status gives a fault as the reason why an object of the keeper is stuck.
func (t *trial) checkStuckObjects() error {
	var report struct {
		Unreconciled []struct{ Name, Reason, Message string }
	}
	t.engines.files().Windvane("status", "keeper", "-o", "json").JSON(&report)
	for _, stuck := range report.Unreconciled {
		if stuck.Reason != "Conflict" && !strings.Contains(stuck.Message, "finds no ConfigMap") {
			return fmt.Errorf("unpublished: the status lists %+v", stuck)
		}
	}
	return nil
}

// checkLedger returns an error unless the ledger has these counts too. It may lag behind the status by ten seconds.
func (t *trial) checkLedger(counts map[string]count) error {
	for _, secret := range t.api.h.List("Secret", "windvane.dev/ledger=$INSTANCE") {
		encoded, found, _ := unstructured.NestedString(secret.Object, "data", "entry")
		if !found {
			continue
		}
		var entry struct {
			count
			Name, Failure string
		}
		text := base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))
		if err := json.NewDecoder(text).Decode(&entry); err != nil {
			return fmt.Errorf("the entry of %s: %w", secret.GetName(), err)
		}
		if entry.count != counts[entry.Name] || entry.Failure != "" && !strings.Contains(entry.Failure, "foreign") {
			return fmt.Errorf("unpublished: the ledger has %+v, want %+v", entry, counts[entry.Name])
		}
	}
	return nil
}
