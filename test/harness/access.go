package harness

import (
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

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
	h.AwaitRBAC()
}

// AwaitRBAC returns once the server goes by all the roles and bindings that have been written. It learns of each of
// the four kinds in order, so it has when one more of each is in effect.
func (h *Test) AwaitRBAC() {
	h.t.Helper()
	user := "latest-" + rand.String(8)
	for _, role := range []struct{ kind, verb string }{{"Role", "get"}, {"ClusterRole", "list"}} {
		// The namespace of a kind that has none is ignored.
		h.Put(role.kind+"/default/"+user, "rules: [{apiGroups: [test.example], resources: [none], verbs: ["+role.verb+"]}]")
		h.Put(role.kind+"Binding/default/"+user, fmt.Sprintf("{roleRef: {kind: %s, name: %s}, subjects: [{kind: User, name: %[2]s}]}", role.kind, user))
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: "default", Group: "test.example", Resource: "none", Verb: role.verb},
		}}
		h.Eventually("permissions to take effect", func() error {
			answer, err := h.Cluster.Client().AuthorizationV1().SubjectAccessReviews().Create(h.Context(), review, metav1.CreateOptions{})
			if err == nil && !answer.Status.Allowed {
				return fmt.Errorf("the %s %s does not count yet", role.kind, user)
			}
			return err
		})
	}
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
