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

// Grant replaces the RBAC rules that a ServiceAccount has in $NS, and waits until they take effect: h.Grant("reader",
// `{apiGroups: [""], resources: [secrets], verbs: [get]}`).
func (h *Test) Grant(account string, rules ...string) {
	h.t.Helper()
	h.Put("Role/"+account, "rules: ["+strings.Join(rules, ", ")+"]")
	h.Put("RoleBinding/"+account,
		fmt.Sprintf("{roleRef: {kind: Role, name: %s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}", account))
	h.AwaitRBAC()
}

// AwaitRBAC waits until the API server's authorizer has seen every role and binding written so far. The authorizer has
// one informer for each of the four RBAC kinds, and an informer sees changes in order. So AwaitRBAC writes one more
// object of each kind, and waits for those to take effect.
func (h *Test) AwaitRBAC() {
	h.t.Helper()
	user := "latest-" + rand.String(8)
	for _, role := range []struct{ kind, verb string }{{"Role", "get"}, {"ClusterRole", "list"}} {
		// The client ignores the namespace for the two cluster-scoped kinds.
		h.Put(role.kind+"/default/"+user,
			"rules: [{apiGroups: [test.example], resources: [none], verbs: ["+role.verb+"]}]")
		h.Put(role.kind+"Binding/default/"+user,
			fmt.Sprintf("{roleRef: {kind: %s, name: %s}, subjects: [{kind: User, name: %[2]s}]}", role.kind, user))
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: "default",
				Group:     "test.example",
				Resource:  "none",
				Verb:      role.verb,
			},
		}}
		h.Eventually("permissions to take effect", func() error {
			answer, err := h.Cluster.Client().AuthorizationV1().SubjectAccessReviews().
				Create(h.Context(), review, metav1.CreateOptions{})
			if err == nil && !answer.Status.Allowed {
				return fmt.Errorf("the %s %s does not count yet", role.kind, user)
			}
			return err
		})
	}
}

// Throttle uses API Priority and Fairness to limit User to about three concurrent requests, lease renewals included.
// Further requests get the priority level's limitResponse, such as `{type: Reject}`.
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
