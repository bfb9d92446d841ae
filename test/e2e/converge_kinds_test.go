package e2e

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// tree is an object, or a map inside one.
type tree = map[string]any

// childKind generates valid manifests of a kind, and lists what others may do to its objects.
type childKind struct {
	apiVersion, kind string
	// content returns a manifest without its identity and metadata. It draws immutable fields from the second dice.
	// A nil value is an absent field.
	content func(d, fixed dice) tree
	edits   []childEdit
}

type childEdit struct {
	name string
	// unrelated is true if the edit sets only fields that can stand beside every manifest.
	unrelated bool
	change    func(object tree)
}

func childKinds() []childKind {
	const rbac = "rbac.authorization.k8s.io/v1"
	return []childKind{
		{"apps/v1", "Deployment", randomDeployment, append(podEdits(),
			setting("recreate", tree{"type": "Recreate"}, "spec", "strategy"),
			setting("surge", tree{"type": "RollingUpdate", "rollingUpdate": tree{"maxSurge": int64(3)}}, "spec", "strategy"),
			setting("deadline", int64(20), "spec", "progressDeadlineSeconds"),
		)},
		{"apps/v1", "StatefulSet", randomStatefulSet, append(podEdits(),
			setting("on delete", tree{"type": "OnDelete"}, "spec", "updateStrategy"),
			setting("partition", int64(2), "spec", "updateStrategy", "rollingUpdate", "partition"),
		)},
		{"v1", "Service", randomService, serviceEdits()},
		{"batch/v1", "Job", randomJob, []childEdit{
			setting("parallelism", int64(7), "spec", "parallelism"),
			setting("deadline", int64(999), "spec", "activeDeadlineSeconds"),
		}},
		{rbac, "Role", randomRole, []childEdit{appending("rule", policy("secrets"), "rules"), setting("wipe", nil, "rules")}},
		{rbac, "RoleBinding", randomBinding, []childEdit{appending("subject", group("theirs"), "subjects")}},
		{"$GROUP/v1", "Store", randomStore, storeEdits()},
	}
}

func withoutNil(value any) any {
	switch value := value.(type) {
	case tree:
		kept := tree{}
		for key, entry := range value {
			if entry != nil {
				kept[key] = withoutNil(entry)
			}
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			kept = append(kept, withoutNil(item))
		}
		return kept
	case int:
		return int64(value)
	}
	return value
}

// setAt sets a field, or removes it if the value is nil.
func setAt(object tree, value any, path ...string) {
	if value == nil {
		unstructured.RemoveNestedField(object, path...)
	} else if err := unstructured.SetNestedField(object, withoutNil(value), path...); err != nil {
		panic(err)
	}
}

// appendAt adds an item to a list.
func appendAt(object tree, item any, path ...string) {
	items, _, _ := unstructured.NestedSlice(object, path...)
	setAt(object, append(items, item), path...)
}

// itemsAt returns the items of a list, which may be modified in place.
func itemsAt(object tree, path ...string) (items []tree) {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...)
	list, _ := value.([]any)
	for _, item := range list {
		items = append(items, item.(tree))
	}
	return items
}

func setting(name string, value any, path ...string) childEdit {
	return childEdit{name: name, change: func(object tree) { setAt(object, value, path...) }}
}

func appending(name string, item any, path ...string) childEdit {
	return childEdit{name: name, change: func(object tree) { appendAt(object, item, path...) }}
}

func (e childEdit) asUnrelated() childEdit {
	e.unrelated = true
	return e
}

// inMain makes an edit one of a workload's main container.
func (e childEdit) inMain() childEdit {
	change := e.change
	e.change = func(object tree) { change(mainContainer(object)) }
	return e
}

func mainContainer(workload tree) tree {
	for _, container := range itemsAt(workload, "spec", "template", "spec", "containers") {
		if container["name"] == "main" {
			return container
		}
	}
	return nil
}

func metadataEdits() []childEdit {
	return []childEdit{
		setting("their label", "x", "metadata", "labels", "theirs").asUnrelated(),
		setting("their annotation", "x", "metadata", "annotations", "theirs").asUnrelated(),
		setting("our label", "changed", "metadata", "labels", "a"),
	}
}

func randomPodTemplate(d dice, app any, restartPolicy any) tree {
	variable := func(name string) tree {
		return d.oneOf(
			tree{"name": name, "value": d.oneOf("1", "2")},
			tree{"name": name, "valueFrom": tree{"fieldRef": tree{"fieldPath": "metadata.name"}}},
		).(tree)
	}
	source := d.oneOf(tree{"emptyDir": tree{"sizeLimit": "1Gi"}}, tree{"configMap": tree{"name": "c"}}).(tree)
	source["name"] = "data"
	var volumes, mounts any
	if d.chance(2) {
		volumes, mounts = []any{source}, d.oneOf(nil, []any{tree{"name": "data", "mountPath": d.oneOf("/a", "/b")}})
	}
	main := tree{
		"name": "main", "image": d.oneOf("app:1", "app:2"), "args": d.someOf("-a", "-b"), "volumeMounts": mounts,
		"env": d.someOf(variable("A"), variable("B"), variable("C")),
		"ports": d.someOf(
			tree{"name": "http", "containerPort": d.oneOf(80, 8080)}, tree{"name": "admin", "containerPort": 81},
		),
		"resources": d.oneOf(nil, tree{"requests": tree{"cpu": d.oneOf("100m", "2")}}, tree{"limits": tree{"cpu": "300m"}}),
		"livenessProbe": d.oneOf(nil,
			tree{"httpGet": tree{"port": 80, "path": "/live"}}, tree{"tcpSocket": tree{"port": 80}, "periodSeconds": 5},
		),
	}
	containers := []any{main}
	if d.chance(3) {
		containers = append(containers, tree{"name": "helper", "image": "helper"})
	}
	return tree{
		"metadata": tree{"labels": tree{"app": app}, "annotations": d.texts()},
		"spec": tree{
			"containers": containers, "volumes": volumes, "restartPolicy": restartPolicy, "nodeSelector": d.texts(),
			"initContainers": d.someOf(tree{"name": "one", "image": "init"}, tree{"name": "two", "image": "init"}),
		},
	}
}

func podEdits() []childEdit {
	pod := func(field string) []string { return []string{"spec", "template", "spec", field} }
	each := func(name, list string, change func(item tree)) childEdit {
		return childEdit{name: name, change: func(container tree) {
			for _, item := range itemsAt(container, list) {
				change(item)
			}
		}}.inMain()
	}
	return []childEdit{
		setting("restart", "now", "spec", "template", "metadata", "annotations", "restartedAt").asUnrelated(),
		setting("priority", "high", pod("priorityClassName")...).asUnrelated(),
		appending("sidecar", tree{"name": "proxy", "image": "proxy"}, pod("containers")...).asUnrelated(),
		appending("their variable", tree{"name": "THEIRS", "value": "x"}, "env").inMain().asUnrelated(),
		appending("their port", tree{"name": "debug", "containerPort": 6060}, "ports").inMain().asUnrelated(),
		setting("their limit", "1Gi", "resources", "limits", "memory").inMain().asUnrelated(),

		setting("scale", int64(6), "spec", "replicas"),
		setting("image", "theirs", "image").inMain(),
		setting("low limit", "500m", "resources", "limits", "cpu").inMain(),
		setting("high request", "1", "resources", "requests", "cpu").inMain(),
		setting("other probe", tree{"exec": tree{"command": []any{"true"}}}, "livenessProbe").inMain(),
		setting("slow probe", int64(9), "livenessProbe", "timeoutSeconds").inMain(),
		appending("repeated variable", tree{"name": "A", "value": "again"}, "env").inMain(),
		appending("mount", tree{"name": "data", "mountPath": "/theirs"}, "volumeMounts").inMain(),
		appending("container with the name of an init container", tree{"name": "two", "image": "x"}, pod("containers")...),
		appending("volume", tree{"name": "data", "secret": tree{"secretName": "s"}}, pod("volumes")...),
		each("move the http port", "ports", func(port tree) {
			if port["name"] == "http" {
				port["containerPort"] = int64(9090)
			}
		}),
		each("variable from a Secret", "env", func(variable tree) {
			if variable["name"] == "B" {
				delete(variable, "value")
				variable["valueFrom"] = tree{"secretKeyRef": tree{"name": "s", "key": "k"}}
			}
		}),
		childEdit{name: "reverse env", change: func(container tree) {
			env, _ := container["env"].([]any)
			slices.Reverse(env)
		}}.inMain(),
	}
}

func randomDeployment(d, fixed dice) tree {
	app := fixed.oneOf("a", "b")
	return tree{"spec": tree{
		"selector": tree{"matchLabels": tree{"app": app}}, "template": randomPodTemplate(d, app, nil),
		"replicas": d.oneOf(nil, 2, 3), "minReadySeconds": d.oneOf(nil, 30),
		"strategy": d.oneOf(nil, tree{"type": "Recreate"}, tree{"rollingUpdate": tree{"maxUnavailable": 1}}),
	}}
}

func randomStatefulSet(d, fixed dice) tree {
	claim := tree{
		"metadata": tree{"name": "disk"},
		"spec":     tree{"accessModes": []any{"ReadWriteOnce"}, "resources": tree{"requests": tree{"storage": "1Gi"}}},
	}
	return tree{"spec": tree{
		"selector": tree{"matchLabels": tree{"app": "a"}}, "template": randomPodTemplate(d, "a", nil),
		"serviceName": fixed.oneOf("a", "b"), "volumeClaimTemplates": fixed.oneOf(nil, []any{claim}),
		"replicas":       d.oneOf(nil, 2, 3),
		"updateStrategy": d.oneOf(nil, tree{"type": "OnDelete"}, tree{"rollingUpdate": tree{"partition": 1}}),
	}}
}

func randomJob(d, fixed dice) tree {
	return tree{"spec": tree{
		"template": randomPodTemplate(fixed, "a", "Never"), "completions": fixed.oneOf(2, 3),
		"parallelism": d.oneOf(nil, 2), "backoffLimit": d.oneOf(nil, 1), "activeDeadlineSeconds": d.oneOf(nil, 60),
	}}
}

func randomService(d, fixed dice) tree {
	http := tree{"name": "http", "port": d.oneOf(80, 8080), "targetPort": d.oneOf(nil, 3000)}
	ports := d.someOf(http, tree{"name": "admin", "port": 81})
	if ports == nil {
		ports = []any{tree{"port": 80, "targetPort": 3000}}
	}
	spec := tree{"selector": d.texts(), "sessionAffinity": d.oneOf(nil, "ClientIP"), "ports": ports}
	if fixed.chance(4) {
		spec["clusterIP"] = "None"
		return tree{"spec": spec}
	}
	switch spec["type"] = d.oneOf(nil, "ClusterIP", "NodePort", "LoadBalancer", "ExternalName"); spec["type"] {
	case "ExternalName":
		spec["externalName"], spec["sessionAffinity"] = "db.example", nil
	case "NodePort", "LoadBalancer":
		spec["externalTrafficPolicy"] = d.oneOf(nil, "Local")
	}
	return tree{"spec": spec}
}

func serviceEdits() []childEdit {
	return []childEdit{
		setting("not ready", true, "spec", "publishNotReadyAddresses").asUnrelated(),
		setting("node port", "NodePort", "spec", "type"),
		setting("local", "Local", "spec", "externalTrafficPolicy"),
		setting("ranges", []any{"10.0.0.0/8"}, "spec", "loadBalancerSourceRanges"),
		setting("selector", tree{"theirs": "x"}, "spec", "selector"),
		appending("port", tree{"name": "debug", "port": 6060}, "spec", "ports"),
		{name: "move the first port", change: func(service tree) {
			itemsAt(service, "spec", "ports")[0]["port"] = int64(9090)
		}},
	}
}

func policy(resource string) tree {
	return tree{"apiGroups": []any{""}, "resources": []any{resource}, "verbs": []any{"get"}}
}

func group(name string) tree {
	return tree{"apiGroup": "rbac.authorization.k8s.io", "kind": "Group", "name": name}
}

func randomRole(d, _ dice) tree { return tree{"rules": d.someOf(policy("pods"), policy("services"))} }

func randomBinding(d, fixed dice) tree {
	return tree{
		"roleRef":  tree{"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": fixed.oneOf("view", "edit")},
		"subjects": d.someOf(group("a"), group("b")),
	}
}

// storeCRD has each way in which a custom kind can rule out a merge: oneOf, and CEL across fields, items and updates.
const storeCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.$GROUP}
spec:
  group: $GROUP
  names: {kind: Store, plural: stores}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [engine]
              x-kubernetes-validations:
                - {rule: "!has(self.min) || !has(self.max) || self.min <= self.max", message: min is above max}
              properties:
                engine:
                  type: string
                  x-kubernetes-validations: [{rule: self == oldSelf, message: cannot be changed}]
                min: {type: integer}
                max: {type: integer}
                note: {type: string}
                tier: {type: string, default: basic}
                options: {type: object, additionalProperties: {type: string}}
                backend:
                  type: object
                  oneOf: [{required: [disk]}, {required: [bucket]}, {required: [memory]}]
                  properties: {disk: {type: string}, bucket: {type: string}, memory: {type: string}}
                shards:
                  type: array
                  maxItems: 10
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [id]
                  x-kubernetes-validations:
                    - {rule: "self.filter(s, s.role == 'primary').size() <= 1", message: several primaries}
                  items:
                    type: object
                    required: [id, role]
                    properties: {id: {type: string}, role: {type: string, maxLength: 10}}
`

func randomStore(d, fixed dice) tree {
	return tree{"spec": tree{
		"engine": fixed.oneOf("a", "b"), "min": d.oneOf(nil, 1, 5), "tier": d.oneOf(nil, "gold"), "options": d.texts(),
		"backend": d.oneOf(nil, tree{"disk": "d"}, tree{"bucket": "b"}),
		"shards":  d.someOf(tree{"id": d.oneOf("a", "b"), "role": "primary"}, tree{"id": "c", "role": "copy"}),
	}}
}

func storeEdits() []childEdit {
	return []childEdit{
		setting("note", "x", "spec", "note").asUnrelated(),
		setting("option", "x", "spec", "options", "theirs").asUnrelated(),
		appending("copy", tree{"id": "theirs", "role": "copy"}, "spec", "shards").asUnrelated(),
		setting("max", int64(3), "spec", "max"),
		setting("backend", tree{"memory": "m"}, "spec", "backend"),
		{name: "fail over", change: func(store tree) {
			for _, shard := range itemsAt(store, "spec", "shards") {
				if shard["role"] == "primary" {
					shard["id"] = "standby"
				}
			}
		}},
	}
}
