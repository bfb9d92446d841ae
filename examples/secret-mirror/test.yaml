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

    - name: a ConfigMap is mirrored and reflected, apart from the Secret of its name
      give:
        Namespace mirror-app-no-mirrors: {}
        ConfigMap mirror-certs/token:
          metadata:
            annotations: &toApps
              reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
              reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
              reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: mirror-app-.*
          data: {issuer: first}
          binaryData: {bundle: AAEC}
        ConfigMap mirror-db/asks: *asks
      expect:
        ConfigMap mirror-app-1/token: &settings {data: {issuer: first}, binaryData: {bundle: AAEC}}
        ConfigMap mirror-db/asks: *settings
        ConfigMap mirror-db/token: (absent)
        ConfigMap mirror-app-no-mirrors/token: (absent)
        Secret mirror-app-1/token: (unchanged)

    - name: a dropped key leaves the copies of the ConfigMap
      give:
        ConfigMap mirror-certs/token: {binaryData: null}
      expect:
        ConfigMap mirror-app-1/token: &textOnly {data: {issuer: first}, binaryData: (absent)}
        ConfigMap mirror-db/asks: *textOnly

    - name: the copies go with their source
      delete: [ConfigMap mirror-certs/token]
      expect:
        ConfigMap mirror-app-1/token: (absent)
        ConfigMap mirror-db/asks: (unchanged)
        Secret mirror-app-1/token: (unchanged)

    - name: an object that has the name already is skipped
      give:
        ConfigMap mirror-app-1/taken: {data: {by: tenant}}
        ConfigMap mirror-certs/taken: {metadata: {annotations: *toApps}, data: {by: source}}
      errors: [mirror-app-1/taken]
      expect:
        ConfigMap mirror-app-1/taken: {data: {by: tenant}}
        ConfigMap mirror-app-2/taken: {data: {by: source}}

    - name: a service account token is refused
      give:
        ServiceAccount mirror-certs/robot: {}
        Secret mirror-certs/robot:
          metadata:
            annotations:
              <<: *toApps
              kubernetes.io/service-account.name: robot
          type: kubernetes.io/service-account-token
      errors: [a service account token cannot be mirrored]
      events: [{object: Secret mirror-certs/robot, type: Warning, reason: NotMirrored}]
      expect:
        Secret mirror-app-1/robot: (absent)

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
