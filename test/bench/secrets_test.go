package bench

import (
	"crypto/rand"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// secretsRule can look up any Secret in any namespace, so the engine watches all Secrets.
const secretsRule = `
watch: {apiVersion: test.example/v1, kind: Widget}
related:
  key:
    apiVersion: v1
    kind: Secret
    name: ${object.spec.secret}
actions:
  - wait: related.key.data.value != nil
status:
  digest: ${hash(related.key.data)}
`

func BenchmarkSecrets(b *testing.B) {
	workload(b, func() {
		const used = 15
		l, count := newLab(b), max(size(9000), used)
		admin := l.admin()
		l.each(count, func(i int) error {
			value := make([]byte, 20_000)
			_, _ = rand.Read(value) // it never fails
			return admin.createSecret(metav1.ObjectMeta{Namespace: l.Namespace, Name: nameOf(i)}, value)
		})
		l.seedWidgets(used)
		var peak samples
		for range *runs {
			for i := range used {
				l.Patch("Widget/"+nameOf(i), "spec: {secret: "+nameOf(i*count/used)+"}")
				l.Patch("Widget/"+nameOf(i), "status: null", "status")
			}
			widgets := l.observe("Widget")
			e := l.start(secretsRule)
			widgets.await(used, having("status.digest", ""))
			peak.add(l.usage(e.Process()).peakMiB)
			e.Kill()
			widgets.Stop()
		}
		results.section("%d Secrets of 20 KB, %d looked up", count, used).atMost("peak memory", "MiB", peak, 80)
	})
}

func (c client) createSecret(metadata metav1.ObjectMeta, value []byte) error {
	secret := &corev1.Secret{ObjectMeta: metadata, Data: map[string][]byte{"value": value}}
	_, err := c.typed.CoreV1().Secrets(metadata.Namespace).Create(c.Context(), secret, metav1.CreateOptions{})
	return err
}
