package harness

import (
	"fmt"
	"strings"

	"windvane.dev/windvane/test/controlplane"
)

// ServiceAccount returns the identity of a ServiceAccount in $NS, which it creates if need be.
func (h *Test) ServiceAccount(name string) controlplane.Identity {
	h.t.Helper()
	if !h.Exists("ServiceAccount/" + name) {
		h.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + name + "}}")
	}
	identity, err := h.Cluster.ServiceAccount(h.Context(), h.Namespace, name)
	h.Must(err)
	return identity
}

// Grant gives a ServiceAccount of $NS these rules there, in place of those of an earlier call:
// h.Grant("reader", `{apiGroups: [""], resources: [secrets], verbs: [get]}`).
func (h *Test) Grant(account string, rules ...string) {
	h.t.Helper()
	h.Put("Role/"+account, "rules: ["+strings.Join(rules, ", ")+"]")
	h.Put("RoleBinding/"+account, fmt.Sprintf("{roleRef: {kind: Role, name: %s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}", account))
}

// Throttle leaves User, its leases included, about three requests at a time. Further ones get the limitResponse of a
// priority level, such as `{type: Reject}`.
func (h *Test) Throttle(limitResponse string) {
	h.t.Helper()
	h.Put("PriorityLevelConfiguration/$NS", `
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: `+limitResponse+`}`)
	h.Put("FlowSchema/$NS", `
spec:
  matchingPrecedence: 100
  priorityLevelConfiguration: {name: $NS}
  rules:
    - subjects: [{kind: User, user: {name: $USERNAME}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]`)
	h.AwaitCondition("FlowSchema/$NS", "Dangling", "False", "")
}
