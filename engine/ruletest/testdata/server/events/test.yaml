# Which events start a pass. This too runs in memory and on a real server.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: reader
spec:
  watch: {apiVersion: v1, kind: ConfigMap, name: reader, namespaceSelector: reads}
  related:
    picked:
      apiVersion: v1
      kind: ConfigMap
      namespaceSelector: offers
      selector: picked
      triggers: {added: false, modified: changed("data.loud")}
    spaces: {apiVersion: v1, kind: Namespace, namespaceSelector: counts, triggers: {added: false}}
  actions:
    - name: seen
      apply:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: seen}
        data:
          picked: ${join(map(related.picked, .data.loud + .data.quiet), " ")}
          spaces: ${len(related.spaces)}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: events
spec:
  steps:
    - give:
        ConfigMap events/reader: {}
        ConfigMap events-far/a: {metadata: {labels: {picked: ""}}, data: {loud: a, quiet: "1"}}
      expect:
        ConfigMap events/seen: (absent)

    - name: a namespace enters the selector of watch
      give:
        Namespace events: {metadata: {labels: {reads: ""}}}
      expect:
        ConfigMap events/seen: {data: {picked: "", spaces: "0"}}

    - name: a namespace enters the selector of a look-up, which no trigger holds back
      give:
        Namespace events-far: {metadata: {labels: {offers: ""}}}
      expect:
        ConfigMap events/seen: {data: {picked: a1}}

    - name: nor does one where the namespace is what is looked up
      give:
        Namespace events-far: {metadata: {labels: {counts: ""}}}
      expect:
        ConfigMap events/seen: {data: {spaces: "1"}}

    - name: triggers refuse an object that enters, and a change of one that stays
      give:
        ConfigMap events-far/a: {data: {quiet: "2"}}
        ConfigMap events-far/b: {metadata: {labels: {picked: ""}}, data: {loud: b, quiet: "1"}}
      expect:
        ConfigMap events/seen: (unchanged)

    - name: they admit another change
      give:
        ConfigMap events-far/a: {data: {loud: c}}
      expect:
        ConfigMap events/seen: {data: {picked: c2 b1}}

    - name: an object that leaves counts as deleted
      give:
        ConfigMap events-far/a: {metadata: {labels: {picked: null}}}
      expect:
        ConfigMap events/seen: {data: {picked: b1}}

    - name: a namespace leaves the selector of watch
      give:
        Namespace events: {metadata: {labels: {reads: null}}}
      expect:
        ConfigMap events/seen: (absent)
