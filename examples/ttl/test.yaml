apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: ttl
spec:
  steps:
    - name: nothing goes before its time
      give:
        Namespace ttl-shop: {metadata: {labels: {example.com/ttl: 1h}}}
        Namespace preview-17: {metadata: {labels: {example.com/ttl: 2d}}}
        ConfigMap ttl-shop/short: {metadata: {labels: {example.com/ttl: 1h}}}
        ConfigMap ttl-shop/extended: {metadata: {labels: {example.com/ttl: 1h}}}
        ConfigMap ttl-shop/lasting: {}
      advance: 55m
      expect:
        ConfigMap ttl-shop/short: (present)

    - name: a longer label buys time
      give:
        ConfigMap ttl-shop/extended: {metadata: {labels: {example.com/ttl: 1w}}}

    - name: an hour has passed
      advance: 5m
      expect:
        ConfigMap ttl-shop/short: (absent)
        ConfigMap ttl-shop/extended: (present)

    - name: only a preview namespace expires
      advance: 2d
      expect:
        Namespace preview-17: (absent)
        Namespace ttl-shop: (unchanged)
        ConfigMap ttl-shop/lasting: (unchanged)

    - name: a label that is no duration deletes nothing
      give:
        ConfigMap ttl-shop/lasting: {metadata: {labels: {example.com/ttl: soon}}}
      errors: [is not a duration]
      expect:
        ConfigMap ttl-shop/lasting: (present)
