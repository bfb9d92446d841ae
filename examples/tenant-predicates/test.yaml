apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: tenant-predicates
spec:
  steps:
    - name: a bare tenant
      give:
        Tenant solar: {spec: {description: panels}}
      logs:
        - tenant-count-changed added solar
        - labels-updated added solar
        - metadata-updated added solar

    - name: a field that no predicate looks at
      give:
        Tenant solar: {spec: {description: roofs}}
      logs: []

    - name: a change deep in the admission settings
      give:
        Tenant solar: {spec: {admission: {webhook: {timeout: 5}}}}
      logs: [settings-changed modified solar]

    - name: a reconcile is requested
      give:
        Tenant solar: {metadata: {annotations: {example.com/reconcile: first}}}
      logs:
        - reconcile-requested modified solar
        - metadata-updated modified solar

    - name: an empty request is none
      give:
        Tenant solar: {metadata: {annotations: {example.com/reconcile: ""}}}
      logs: [metadata-updated modified solar]

    - name: an owner appears
      give:
        Tenant solar: {status: {owners: [{kind: Group, name: sales}]}}
      logs: [status-owners-changed modified solar]

    - name: the roles of an owner do not count
      give:
        Tenant solar: {status: {owners: [{kind: Group, name: sales, roles: [admin]}]}}
      logs: []

    - name: labels are set
      give:
        Tenant solar: {metadata: {labels: {team: sales, tier: gold}}}
      logs:
        - label-present modified solar
        - labels-matching modified solar
        - labels-updated modified solar
        - metadata-updated modified solar

    - name: it is deleted
      delete: [Tenant solar]
      logs:
        - label-present deleted solar
        - labels-matching deleted solar
        - tenant-count-changed deleted solar
        - status-owners-changed deleted solar
        - labels-updated deleted solar
        - metadata-updated deleted solar

    - name: a listed name
      give:
        Tenant oil: {}
      logs: [names-matching added oil, (others)]

    - name: a generic event
      give:
        Tenant oil: {metadata: {annotations: {windvane.dev/requested-at: noon}}}
      logs: [names-matching generic oil, (others)]

    - name: service accounts, one of them promoted
      give:
        ServiceAccount predicates/plain: {}
        ServiceAccount predicates/robot: {metadata: {labels: {example.com/owner: "true"}}}
      logs: [promoted-service-account added robot]

    - name: it is demoted, then deleted
      give:
        ServiceAccount predicates/robot: {metadata: {labels: {example.com/owner: null}}}
      delete: [ServiceAccount predicates/robot]
      logs: [promoted-service-account modified robot]
