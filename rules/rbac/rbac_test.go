package rbac_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/rbac"
)

const (
	services = "watch: {apiVersion: v1, kind: Service, namespace: shop}\n"
	pods     = "related: {pods: {apiVersion: v1, kind: Pod}}\n"
)

func derive(t *testing.T, spec string, namespaces ...string) (*rbac.Permissions, error) {
	t.Helper()
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\nspec:\n  " +
		strings.ReplaceAll(spec, "\n", "\n  ")
	files := catalog.Load(rules.File{Name: "r.yaml", Data: []byte(text)})
	if len(files.Errors) > 0 {
		t.Fatalf("the rule does not load: %v", files.Errors)
	}
	describe := func(kind schema.GroupVersionKind) (openapi.Info, error) {
		if known, ok := files.Kind(kind); ok {
			return known.Info, nil
		}
		return openapi.Info{}, errors.New("no " + kind.Kind)
	}
	return rbac.Derive(files.Rules, rbac.Options{Namespaces: namespaces, Describe: describe})
}

// lines returns one sorted line of the form "SCOPE RESOURCE VERBS" for each resource in the values.
func lines(values rbac.Values) (all []string) {
	add := func(where string, policies []rbacv1.PolicyRule) {
		for _, policy := range policies {
			for _, resource := range policy.Resources {
				resource = strings.Join(append([]string{resource}, policy.ResourceNames...), "=")
				all = append(all, fmt.Sprint(where, " ", resource, " ", strings.Join(policy.Verbs, ",")))
			}
		}
	}
	add("all", values.RBAC.Rules)
	add("cluster", values.RBAC.ClusterRules)
	for _, role := range values.RBAC.Roles {
		add(strings.TrimPrefix(role.ServiceAccount+"@"+role.Namespace, "@"), role.Rules)
	}
	slices.Sort(all)
	return all
}

func TestDerive(t *testing.T) {
	const (
		watching = "shop events create; shop services get,list,watch; "
		writing  = "shop events create; shop services get,list,patch,watch; "
		keeping  = " create,delete,get,list,patch,watch"
	)
	child := func(options, kind, rest string) string {
		return "actions:\n- {name: c, " + options + "apply: {" + kind + ", metadata: {name: a" + rest + "}}"
	}
	const (
		configMap = "apiVersion: v1, kind: ConfigMap"
		binding   = "apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding"
	)
	for name, test := range map[string]struct{ spec, confined, want, note string }{
		"watch": {spec: services, want: watching},
		"everywhere": {
			spec: "watch: {apiVersion: v1, kind: Pod}",
			want: "all events create; all pods get,list,watch",
		},
		"cluster-scoped": {
			spec: "watch: {apiVersion: v1, kind: Node}",
			want: "cluster nodes get,list,watch; default events create",
		},
		"namespaceSelector": {
			spec: "watch: {apiVersion: v1, kind: Pod, namespaceSelector: a}",
			want: "all events create; all pods get,list,watch; cluster namespaces get,list,watch",
		},
		"look-up": {spec: services + pods, want: watching + "shop pods get,list,watch"},
		"literal namespaces": {
			spec: services + "related: {p: {apiVersion: v1, kind: Pod, namespace: [a, b]}}",
			want: watching + "a pods get,list,watch; b pods get,list,watch",
		},
		"computed namespace": {
			spec: services + "related: {p: {apiVersion: v1, kind: Pod, namespace: [a, '${object.kind}']}}",
			want: watching + "all pods get,list,watch",
		},
		"owner of the object": {
			spec: services + "related: {o: {apiVersion: v1, kind: Pod, ownerOf: object}}",
			want: watching + "shop pods get,list,watch",
		},
		"owner of a look-up": {
			spec: services + "vars: {p: '${related.p}'}\n" +
				"related: {p: {apiVersion: v1, kind: Pod, namespace: a}, o: {apiVersion: batch/v1, kind: Job, " +
				"ownerOf: 'vars.p[0]'}}",
			want: watching + "a pods get,list,watch; a jobs get,list,watch",
		},
		"owner of anything": {
			spec: services + "related: {o: {apiVersion: v1, kind: Pod, ownerOf: fromJSON(object.metadata.annotations.a)}}",
			want: watching + "all pods get,list,watch",
		},
		"wider permission implies": {
			spec: services + "related: {s: {apiVersion: v1, kind: Service, namespace: '*'}}",
			want: "shop events create; all services get,list,watch",
		},
		"remote": {
			spec: services + child("cluster: far, ", configMap, "}") + "\n- {delete: actions.c}",
			want: watching,
		},
		"child": {
			spec: services + child("", configMap, "}"),
			want: watching + "shop configmaps" + keeping,
		},
		"child elsewhere": {
			spec: services + child("", configMap, ", namespace: far}"),
			want: watching + "far configmaps" + keeping,
		},
		"child anywhere": {
			spec: services + child("", configMap, ", namespace: '${object.kind}'}"),
			want: watching + "all configmaps" + keeping,
		},
		"any kind": {
			spec: services + "actions: [{name: c, apply: '${object.spec}', kinds: any}]",
			want: watching,
			note: "r.yaml:6:13: rule r makes children of any kind",
		},
		"literal role": {
			spec: services + child("", binding, "}, roleRef: {kind: ClusterRole, name: view}"),
			want: watching + "shop clusterroles=view bind; shop rolebindings" + keeping,
		},
		"computed role": {
			spec: services + child("", binding, "}, roleRef: {kind: Role, name: '${object.kind}'}"),
			want: watching + "shop rolebindings" + keeping,
			note: "grant bind",
		},
		"role": {
			spec: services + child("", "apiVersion: rbac.authorization.k8s.io/v1, kind: Role", "}"),
			want: watching + "shop roles" + keeping,
			note: "escalate",
		},
		"patch": {spec: services + "actions: [{name: p, patch: {spec: {}}}]", want: writing},
		"patch of status": {
			spec: services + "actions: [{name: p, subresource: status, patch: {status: {}}}]",
			want: watching + "shop services/status get,patch",
		},
		"delete through item": {
			spec: services + pods + "hooks: {added: [{forEach: related.pods, delete: item}]}",
			want: watching + "shop pods delete,get,list,watch",
		},
		"evict": {
			spec: services + pods + "actions: [{delete: related.pods, evict: true}]",
			want: watching + "shop pods get,list,watch; shop pods/eviction create",
		},
		"evict any kind": {
			spec: services + "actions: [{name: c, apply: '${object.spec}', kinds: any}, {delete: actions.c, evict: true}]",
			want: watching,
			note: "grant create on pods/eviction",
		},
		"status":          {spec: services + "status: {a: b}", want: watching + "shop services/status patch"},
		"finalizer":       {spec: services + "finalizer: {}", want: writing + "shop namespaces get"},
		"with a time-out": {spec: services + "finalizer: {timeout: 1h}", want: writing},
		"literal name": {
			spec: services + "related: {s: {apiVersion: v1, kind: Secret, name: a}}\nactions: [{delete: related.s}]",
			want: watching + "shop secrets=a delete,get,list,watch",
		},
		"revert by name": {
			spec: services + "related: {p: {apiVersion: v1, kind: Pod, name: a}}\n" +
				"actions: [{name: p, target: related.p, revert: true, patch: {spec: {}}}]",
			want: watching + "shop pods get,list,watch; shop pods=a patch",
		},
		"kept, where it may have had an owner": {
			spec: services + child("reclaim: keep, ", configMap, "}"),
			want: watching + "shop configmaps" + keeping,
		},
		"kept, where it cannot have an owner": {
			spec: services + child("reclaim: keep, ", configMap, ", namespace: far}"),
			want: watching + "far configmaps create,get,list,patch,watch",
		},
		"a patch of owner references": {
			spec: services + "actions: [{jsonPatch: [{op: remove, path: /metadata/ownerReferences}]}]",
			want: "shop events create; shop services delete,get,list,patch,watch",
		},
		"kept by default": {
			spec: services + child("", "apiVersion: v1, kind: Namespace", "}"),
			want: watching + "cluster namespaces create,get,list,patch,watch",
		},
		"kept, with a key": {
			spec: services + child("reclaim: keep, key: a, ", configMap, "}"),
			want: watching + "shop configmaps" + keeping,
		},
		"confined, cluster-scoped": {
			spec:     "watch: {apiVersion: v1, kind: Node}",
			confined: "a",
			want:     "cluster nodes get,list,watch; default events create",
		},
		"receipt": {
			spec: services + "actions: [{name: h, http: {url: 'https://a.example', method: PUT}}]",
			want: writing,
		},
		"HEAD keeps no receipt": {
			spec: services + "actions: [{name: h, http: {url: 'https://a.example', method: HEAD}}]",
			want: watching,
		},
		"no receipt": {
			spec: services + "actions: [{name: h, http: {url: 'https://a.example'}}]\n" +
				"hooks: {added: [{name: i, http: {url: 'https://a.example', method: PUT}}]}",
			want: watching,
		},
		"define": {
			spec: "watch: {apiVersion: a.example/v1, kind: Box}\ndefine: {}",
			want: "all boxes get,list,watch; all boxes/status patch; all events create; cluster " +
				"customresourcedefinitions=boxes.a.example create,get,patch",
		},
		"serviceAccount": {
			spec: services + "serviceAccount: team/worker\nfinalizer: {}\n" + child("", configMap, "}"),
			want: "shop events create; shop services get,list,patch; team serviceaccounts=worker impersonate; " +
				"team/worker@shop services get,list,watch; team/worker@shop namespaces get; team/worker@shop configmaps" + keeping,
		},
		"confined account": {
			spec:     "watch: {apiVersion: v1, kind: Pod}\nserviceAccount: a/worker",
			confined: "a b",
			want: "all events create; a serviceaccounts=worker impersonate; a/worker@a pods get,list,watch; a/worker@b " +
				"pods get,list,watch",
		},
		"a kubeconfig in the parent's namespace": {
			spec: services + child("cluster: {namespace: '${object.metadata.namespace}', name: a}, ", configMap, "}"),
			want: watching + "shop secrets get,list,watch",
		},
		"outside the confines": {
			spec:     services + child("", configMap, ", namespace: far}"),
			confined: "shop",
			want:     watching,
			note:     "configmaps in namespace far",
		},
	} {
		t.Run(name, func(t *testing.T) {
			permissions, err := derive(t, test.spec, strings.Fields(test.confined)...)
			if err != nil {
				t.Fatal(err)
			}
			want := slices.Sorted(strings.SplitSeq(strings.TrimSuffix(test.want, "; "), "; "))
			if diff := cmp.Diff(want, lines(permissions.Values())); diff != "" {
				t.Error(diff)
			}
			notes := strings.Join(permissions.Notes, "\n")
			if !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
				t.Errorf("want the note %q, got %q", test.note, notes)
			}
		})
	}
}

func TestEachUnknownKindFailsOnce(t *testing.T) {
	_, err := derive(t, "watch: [{apiVersion: a.example/v1, kind: A}, {apiVersion: a.example/v1, kind: B}]\nfinalizer: {}")
	if want := "r.yaml:1:1: rule r: no A\nr.yaml:1:1: rule r: no B"; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestManifestsBindEachAccount(t *testing.T) {
	permissions, err := derive(t, "watch: {apiVersion: v1, kind: Pod}\nserviceAccount: ops/worker")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range permissions.Manifests(types.NamespacedName{Namespace: "ops", Name: "wv"}) {
		if m.Rules == nil {
			got = append(got, fmt.Sprint(m.Kind, " ", m.Metadata.Namespace, "/", m.RoleRef.Name, " ", m.Subjects[0].Name))
		}
	}
	want := []string{
		"ClusterRoleBinding /windvane:ops:wv wv",
		"RoleBinding ops/windvane:ops:wv wv",
		"ClusterRoleBinding /windvane:ops:wv:ops:worker worker",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
