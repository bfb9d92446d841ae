# One Ingress routes to all the published Services of a namespace. Answers kro's examples/graph/ingress-fanin.yaml.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: one-ingress
spec:
  watch: {apiVersion: v1, kind: Namespace}
  related:
    published: {apiVersion: v1, kind: Service, selector: example.com/publish}
  actions:
    - name: ingress
      when: len(related.published) > 0
      apply:
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: published}
        spec:
          rules: >-
            ${map(related.published, ({
            host: .metadata.name + "." + object.metadata.name + ".apps.example",
            http: {paths: [{path: "/", pathType: "Prefix",
            backend: {service: {name: .metadata.name, port: {number: .spec.ports[0].port}}}}]}}))}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: one-ingress
spec:
  steps:
    - give:
        Service fan/cart: {metadata: &published {labels: {example.com/publish: ""}}, spec: {ports: [port: 8080]}}
        Service fan/shop: {metadata: *published, spec: {ports: [port: 80]}}
        Service fan/db: {spec: {ports: [port: 5432]}}
      expect:
        Ingress fan/published:
          spec:
            rules:
              - {host: cart.fan.apps.example, http: {paths: [backend: {service: {name: cart, port: {number: 8080}}}]}}
              - {host: shop.fan.apps.example}
    - delete: [Service fan/cart]
      expect:
        Ingress fan/published: {spec: {rules: [host: shop.fan.apps.example]}}
    - delete: [Service fan/shop]
      expect:
        Ingress fan/published: (absent)
