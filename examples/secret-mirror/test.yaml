apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: secret-mirror
spec:
  steps:
    - name: copies go where both lists allow
      give:
        Namespace mirror-certs: {metadata: {labels: {example.com/mirror-source: "true"}}}
        Namespace mirror-app-1: {}
        Namespace mirror-app-1x: {}
        Namespace mirror-db: {}
        Secret mirror-certs/token:
          metadata:
            annotations:
              reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
              reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: mirror-app-[0-9]+, mirror-db
              reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
              reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: mirror-app-.*
          stringData: {token: first, spare: key}
      expect:
        Secret mirror-app-1/token: {stringData: {token: first}}
        Secret mirror-app-1x/token: (absent)
        Secret mirror-db/token: (absent)

    - name: a new namespace gets its copy
      give:
        Namespace mirror-app-2: {}
      expect:
        Secret mirror-app-2/token: {stringData: {token: first}}

    - name: a Secret that asks is filled only with the source's consent
      give:
        Secret mirror-certs/private: {stringData: {token: private}}
        Secret mirror-db/asks: &asks
          metadata: {annotations: {reflector.v1.k8s.emberstack.com/reflects: mirror-certs/token}}
        Secret mirror-app-1x/asks: *asks
        Secret mirror-db/pries:
          metadata: {annotations: {reflector.v1.k8s.emberstack.com/reflects: mirror-certs/private}}
      expect:
        Secret mirror-db/asks: {stringData: {token: first}}
        Secret mirror-app-1x/asks: {data: (absent)}
        Secret mirror-db/pries: {data: (absent)}

    - name: changes follow
      give:
        Secret mirror-certs/token: {stringData: {token: second}, data: {spare: null}}
      expect:
        Secret mirror-app-1/token: &second {stringData: {token: second, spare: (absent)}}
        Secret mirror-db/asks: *second

    - name: a selector allows namespaces by their labels
      give:
        Namespace mirror-db: {metadata: {labels: {tier: data}}}
        Secret mirror-certs/backup:
          metadata:
            annotations:
              reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
              reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector: tier=data
              reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
          stringData: {token: backup}
        Secret mirror-db/wants: &wants
          metadata: {annotations: {reflector.v1.k8s.emberstack.com/reflects: mirror-certs/backup}}
        Secret mirror-app-1/wants: *wants
      expect:
        Secret mirror-db/backup: {stringData: {token: backup}}
        Secret mirror-db/wants: {stringData: {token: backup}}
        Secret mirror-app-1/backup: (absent)
        Secret mirror-app-1/wants: {data: (absent)}

    - name: a tenant cannot push a Secret to others
      give:
        Secret mirror-app-1/planted:
          metadata:
            annotations:
              reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
              reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
      expect:
        Secret mirror-db/planted: (absent)

    - name: consent is withdrawn
      give:
        Secret mirror-certs/token:
          metadata: {annotations: {reflector.v1.k8s.emberstack.com/reflection-allowed: "false"}}
          stringData: {token: third}
      expect:
        Secret mirror-app-1/token: (absent)
        Secret mirror-app-2/token: (absent)
        Secret mirror-db/asks: (unchanged)
