# Of several claims to one ConfigMap the highest wins, and the next takes over in place. Answers kro's
# examples/graph/singleton.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: banners.jobs.example.com
spec:
  group: jobs.example.com
  scope: Namespaced
  names: {kind: Banner, plural: banners}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [board, text]
              properties:
                board: {type: string}
                rank: {type: integer, default: 0}
                text: {type: string}
            status:
              type: object
              properties:
                shown: {type: boolean}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: highest-claim
spec:
  watch: {apiVersion: jobs.example.com/v1, kind: Banner}
  related:
    rivals:
      apiVersion: jobs.example.com/v1
      kind: Banner
      fields: {spec.board: "${object.spec.board}"}
  vars:
    winner: ${first(sortBy(related.rivals, .spec.rank, "desc"))}
  status:
    shown: ${vars.winner.metadata.name == object.metadata.name}
---
# The ConfigMap is not a shared child of the claims. They learn of a new winner one after another, so for a moment they
# would render it differently, which is a Conflict.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: boards
spec:
  watch: {apiVersion: v1, kind: Namespace, name: claims}
  related:
    banners: {apiVersion: jobs.example.com/v1, kind: Banner}
  actions:
    - name: board
      forEach: groupBy(related.banners, .spec.board)
      apply:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: ${item.key}
        data:
          text: ${first(sortBy(item.value, .spec.rank, "desc")).spec.text}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: highest-claim
spec:
  steps:
    - give:
        Banner claims/welcome: {spec: {board: lobby, text: Welcome}}
      expect:
        ConfigMap claims/lobby: {data: {text: Welcome}}
    - give:
        Banner claims/outage: {spec: {board: lobby, rank: 9, text: Outage}}
      expect:
        ConfigMap claims/lobby: {metadata: {uid: (unchanged)}, data: {text: Outage}}
        Banner claims/welcome: {status: {shown: false}}
    - delete: [Banner claims/outage]
      expect:
        ConfigMap claims/lobby: {metadata: {uid: (unchanged)}, data: {text: Welcome}}
        Banner claims/welcome: {status: {shown: true}}
    - delete: [Banner claims/welcome]
      expect:
        ConfigMap claims/lobby: (absent)
