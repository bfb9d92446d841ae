package bench

import (
	"errors"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

const roundChild = `
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
      data:
        round: ${related.round.data.id}
`

// jobs returns a job for each action verb, and for status, hooks, finalizers and remote children.
func jobs(endpoint string) []job {
	at := func(path string) func(string) effect { return func(round string) effect { return having(path, round) } }
	isGone := func(string) effect { return gone }
	caller := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	return []job{{
		name: "apply", kind: "ConfigMap", effect: at("data.round"), bare: client.applyChild,
		spec: roundRule + `
actions:
  - name: child
    apply:` + roundChild,
	}, {
		name: "create", kind: "ConfigMap", effect: at("data.round"),
		spec: roundRule + `
actions:
  - name: child
    reclaim: keep
    create:` + strings.Replace(roundChild, "name}", "name}-${related.round.data.id}", 1),
		bare: func(c client, i int, round string) error {
			return c.createConfigMap(metav1.ObjectMeta{Name: nameOf(i) + "-" + round},
				map[string]string{"round": round})
		},
	}, {
		name: "patch", kind: "Widget", effect: at("spec.round"), bare: client.setRound,
		spec: roundRule + `
actions:
  - name: round
    patch:
      spec:
        round: ${related.round.data.id}
`,
	}, {
		name: "jsonPatch", kind: "Widget", effect: at("spec.round"),
		spec: roundRule + `
actions:
  - jsonPatch:
      - op: add
        path: /spec/round
        value: ${related.round.data.id}
`,
		bare: func(c client, i int, round string) error {
			patch := `[{"op": "add", "path": "/spec/round", "value": "` + round + `"}]`
			_, err := c.widgets.Patch(c.Context(), nameOf(i), types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
			return err
		},
	}, {
		name: "delete", kind: "Widget", effect: isGone, bare: client.deleteWidget,
		spec: roundRule + `
actions:
  - when: object.spec.message == related.round.data.id
    delete: object
`,
		prepare: client.prepareWidget,
	}, {
		name: "status", kind: "Widget", effect: at("status.round"), bare: client.setRoundStatus,
		spec: roundRule + `
status:
  round: ${related.round.data.id}
`,
	}, {
		name: "event", kind: "Event", effect: at("message"),
		spec: roundRule + `
actions:
  - event:
      type: Normal
      reason: Round
      message: ${related.round.data.id}
`,
		bare: func(c client, i int, round string) error {
			_, err := c.typed.CoreV1().Events(c.Namespace).Create(c.Context(), &corev1.Event{
				ObjectMeta:     metav1.ObjectMeta{Name: nameOf(i) + "." + round},
				Type:           corev1.EventTypeNormal,
				Reason:         "Round",
				Message:        round,
				InvolvedObject: corev1.ObjectReference{Kind: "Widget", Namespace: c.Namespace, Name: nameOf(i)},
			}, metav1.CreateOptions{})
			return err
		},
	}, {
		// Both the engine and the bare client record the call in the Widget's status.
		name: "http", kind: "Widget", effect: at("status.round"),
		spec: roundRule + `
actions:
  - name: call
    http:
      method: PUT
      url: ` + endpoint + `/${object.metadata.name}
      body: ${related.round.data.id}
status:
  round: '${result.ok ? related.round.data.id : nil}'
`,
		bare: func(c client, i int, round string) error {
			return errors.Join(c.put(caller, endpoint+"/"+nameOf(i), round), c.setRoundStatus(i, round))
		},
	}, {
		name: "log", spec: roundRule + `
actions:
  - log: ${object.metadata.name} is in ${related.round.data.id}
`,
	}, {
		name: "wait", spec: roundRule + `
actions:
  - wait: related.round.data.id == "never"
`,
	}, {
		name: "fail", spec: roundRule + `
actions:
  - fail: ${related.round.data.id} is not the round
`,
	}, {
		// For both the engine and the bare client, the time includes making the edits.
		name: "hooks", kind: "Widget", effect: at("status.round"), cause: client.setRound,
		spec: `
watch:
  apiVersion: test.example/v1
  kind: Widget
  namespace: $NS
  triggers: {modified: changed("spec.round")}
hooks:
  modified:
    - name: seen
      subresource: status
      patch:
        status:
          round: ${object.spec.round}
`,
		bare: func(c client, i int, round string) error {
			return errors.Join(c.setRound(i, round), c.setRoundStatus(i, round))
		},
	}, {
		name: "finalize", kind: "Widget", effect: isGone, cause: client.deleteWidget,
		spec:    messageRule + "finalizer: {}\n",
		prepare: client.prepareWidget,
		prepareBare: func(c client, i int, round string) error {
			_, err := c.createWidget(i, round, "test.example/bare")
			return errors.Join(err, c.applyChild(i, round))
		},
		bare: func(c client, i int, round string) error {
			return errors.Join(c.deleteWidget(i, round),
				c.typed.CoreV1().ConfigMaps(c.Namespace).Delete(c.Context(), nameOf(i), metav1.DeleteOptions{}),
				c.patchWidget(i, `{"metadata": {"finalizers": null}}`))
		},
	}, {
		name: "remote", kind: "ConfigMap", effect: at("data.round"), bare: client.applyChild, remote: true,
		spec: roundRule + `
actions:
  - name: child
    cluster: away
    apply:` + roundChild,
	}}
}

func (c client) prepareWidget(i int, message string) error {
	_, err := c.createWidget(i, message)
	return err
}

func (c client) applyChild(i int, round string) error {
	child := applycorev1.ConfigMap(nameOf(i), c.Namespace).WithData(map[string]string{"round": round})
	_, err := c.typed.CoreV1().ConfigMaps(c.Namespace).
		Apply(c.Context(), child, metav1.ApplyOptions{FieldManager: "bare", Force: true})
	return err
}

func (c client) setRound(i int, round string) error {
	return c.patchWidget(i, `{"spec": {"round": "`+round+`"}}`)
}

func (c client) setRoundStatus(i int, round string) error {
	return c.patchWidget(i, `{"status": {"round": "`+round+`"}}`, "status")
}

func (c client) deleteWidget(i int, _ string) error {
	return c.widgets.Delete(c.Context(), nameOf(i), metav1.DeleteOptions{})
}

func (c client) put(caller *http.Client, url, body string) error {
	request, err := http.NewRequestWithContext(c.Context(), http.MethodPut, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := caller.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
