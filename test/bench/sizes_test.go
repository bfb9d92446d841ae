package bench

import (
	"fmt"
	"strings"
	"testing"
)

// shape is a rule whose work for a single Widget grows with the Widget's spec.count.
type shape struct {
	name string
	// unit names what count counts. large is the greater of the two counts that are measured.
	unit  string
	large int
	spec  func(count int) string
}

func shapes() []shape {
	fixed := func(spec string) func(int) string { return func(int) string { return widgetRule + spec } }
	return []shape{
		{"forEach", "children", 5000, fixed(`
actions:
  - name: child
    forEach: 1..object.spec.count
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: c${item}
      data:
        message: '${item == 1 ? object.spec.message : "same"}'
`)},
		{"keys", "keys in a child", 10000, fixed(`
actions:
  - name: child
    when: object.spec.count > 0
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: all}
      data: '${fromPairs(map(1..object.spec.count, ["k" + string(#), # == 1 ? object.spec.message : "same"]))}'
`)},
		{"items", "list items in a child", 2000, fixed(`
actions:
  - name: child
    when: object.spec.count > 0
    apply:
      apiVersion: v1
      kind: Service
      metadata:
        name: all
        annotations: {message: "${object.spec.message}"}
      spec:
        ports: '${map(1..object.spec.count, ({"name": "p" + string(#), "port": #}))}'
`)},
		{"status", "list items in its status", 10000, fixed(`
status:
  items: '${map(1..object.spec.count, ({"name": "i" + string(#), "message": object.spec.message}))}'
`)},
		{"actions", "actions", 1000, func(count int) string {
			var spec strings.Builder
			spec.WriteString(widgetRule + "\nactions:\n")
			for i := range count {
				fmt.Fprintf(&spec, `  - name: a%d
    when: object.spec.count > 0
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: c%[1]d}
      data: {message: '${%[1]d == 0 ? object.spec.message : "same"}'}
`, i)
			}
			return spec.String()
		}},
	}
}

// BenchmarkSizes looks for costs that grow faster than the size of one object's work. Each case is created, edited,
// reconciled with no change, and removed.
func BenchmarkSizes(b *testing.B) {
	workload(b, func() {
		home := newLab(b)
		for _, s := range shapes() {
			part(b, s.name, func(b *testing.B) {
				var small, large samples
				for range *runs {
					small.add(s.cpuEach(home.beside(b), size(s.large/10)))
					large.add(s.cpuEach(home.beside(b), size(s.large)))
				}
				results.section("One object with %d %s", size(s.large), s.unit).
					versus("CPU each", "ms", large, "a tenth as many", small, 1.2)
			})
		}
	})
}

func (s shape) cpuEach(l lab, count int) float64 {
	l.Put("Widget/a", "spec: {count: 0}")
	e := l.start(s.spec(count))
	defer e.Kill()
	before := l.usage(e.Process()).cpuSeconds
	for _, edit := range []string{
		fmt.Sprintf("spec: {count: %d, message: first}", count), "spec: {message: second}",
		"metadata: {annotations: {windvane.dev/requested-at: now}}", "spec: {count: 0}",
	} {
		passes := e.Passes("job")
		l.Patch("Widget/a", edit)
		l.awaitCount(e, passes+1, passesTotal)
		l.idle(e)
	}
	if failed := e.LogLines("Failed"); len(failed) > 0 {
		l.b.Fatal(failed[0])
	}
	return (l.usage(e.Process()).cpuSeconds - before) * 1000 / float64(count)
}
