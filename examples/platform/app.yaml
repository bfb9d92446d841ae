# An App serves HTTP.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: app
spec:
  use: [workload]
  watch:
    apiVersion: platform.example.com/v1
    kind: App
  define:
    categories: [platform]
    fields:
      $include: [workload.common, workload.scaling]
      port: integer | default=8080 minimum=1 maximum=65535
      healthPath: string | default=/healthz pattern=^/
      public: boolean | default=false description="Whether it is served outside the cluster."
      allowFrom: '[]string | uniqueItems description="The namespaces that may connect, beside its own."'
    statusFields:
      available: integer
      url: string
    columns:
      - {name: Available, jsonPath: .status.available}
      - {name: URL, jsonPath: .status.url}
  vars:
    ingressNamespaces: '${object.spec.public ? ["ingress"] : []}'
    internalHost: ${object.metadata.name}.${object.metadata.namespace}.svc
  actions:
    - name: network
      include: workload.isolate
      with:
        allowFrom: ${uniq(concat([object.metadata.namespace], object.spec.allowFrom, vars.ingressNamespaces))}
    - name: address
      include: workload.expose
      with:
        public: ${object.spec.public}
    - name: pods
      include: workload.deploy
      with:
        http:
          port: ${object.spec.port}
          healthPath: ${object.spec.healthPath}
  status:
    available: ${actions.pods.deployment.status.availableReplicas ?? 0}
    url: '${object.spec.public ? "https://" + workload.host : "http://" + vars.internalHost}'
  conditions:
    - type: Ready
      status: ${result.ok && ready(actions.pods.deployment)}
      message: ${result.message}
  rollout:
    steps:
      - selector: env=staging
        pause: 30m
      - selector: env!=staging
        percent: 10
        pause: manual
    maxUnready: 5
    timeout: 10m
