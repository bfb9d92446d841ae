package bench

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const mirrorRule = `
watch: {apiVersion: v1, kind: Secret, namespace: $NS, selector: mirrored}
related:
  targets: {apiVersion: v1, kind: Namespace, selector: mirror}
actions:
  - name: copies
    forEach: related.targets
    apply:
      apiVersion: v1
      kind: Secret
      metadata:
        name: ${object.metadata.name}
        namespace: ${item.metadata.name}
      data: ${object.data}
`

// BenchmarkMirror measures the time from the creation of a Secret until its last copy exists.
func BenchmarkMirror(b *testing.B) {
	workload(b, func() {
		l, count := newLab(b), size(1000)
		admin, bare := l.admin(), l.bare()
		l.each(count, func(i int) error {
			namespace := &corev1.Namespace{
				ObjectMeta: metav1.ObjectMeta{Name: nameOf(i), Labels: map[string]string{"mirror": "yes"}},
			}
			_, err := admin.typed.CoreV1().Namespaces().Create(l.Context(), namespace, metav1.CreateOptions{})
			return err
		})
		e, secrets := l.start(mirrorRule), l.observe("Secret/*")
		password := []byte("correct-horse-battery-staple")
		timeCopies := func(name string, labels map[string]string, mirror func() error) float64 {
			return seconds(func() {
				l.Must(admin.createSecret(metav1.ObjectMeta{
					Namespace: l.Namespace,
					Name:      name,
					Labels:    labels,
				}, password))
				secrets.awaitWhile(count+1, having("metadata.name", name), mirror)
			})
		}
		var ours, theirs, writes samples
		for run := range *runs {
			name := fmt.Sprint("bare-", run)
			theirs.add(timeCopies(name, nil, func() error {
				return l.spread(count, func(i int) error {
					return bare.createSecret(metav1.ObjectMeta{Namespace: nameOf(i), Name: name}, password)
				})
			}))

			name = fmt.Sprint("engine-", run)
			ours.add(timeCopies(name, map[string]string{"mirrored": "yes"}, func() error { return nil }))
			l.idle(e)
			writes.count(len(l.Requests().Writes().Named(name)))
		}
		rows := results.section("Mirror a Secret to %d namespaces", count)
		rows.charted().versus("wall", "s", ours, "bare client", theirs, 1.25)
		rows.atMost("writes", "", writes.worst(), float64(count))
	})
}
