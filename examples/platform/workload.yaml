# How the platform runs a container. App, Worker and CronTask are built from these parts.
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata:
  name: workload
spec:
  use: [settings]

  fields:
    common:
      image: string | required minLength=1 description="The container image."
      args: '[]string | description="The arguments of the image''s entrypoint."'
      env: "[]core/v1.EnvVar"
      cpu: quantity | default=100m description="What each Pod requests."
      memory: quantity | default=128Mi description="What each Pod requests, and its limit."
    scaling:
      replicas:
        $type: object | default={}
        min: integer | minimum=1 description="The default depends on the environment."
        max: integer | default=10 minimum=1
        $validations:
          - {rule: "!has(self.min) || self.min <= self.max", message: min is above max}

  vars:
    agentImage: registry.example/platform/agent:1.4.0
    host: ${object.metadata.name}.${object.metadata.namespace}.${settings.domain}
    labels:
      app.kubernetes.io/name: ${object.metadata.name}
      app.kubernetes.io/component: ${lower(object.kind)}
    metadata:
      name: ${object.metadata.name}
      labels: ${vars.labels}
    restricted:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}

  functions:
    # The template of every Pod. http is nil, or has the port that it serves and the path that shows its health.
    pod:
      args: [http, restartPolicy]
      value:
        metadata:
          labels: ${vars.labels}
        spec:
          restartPolicy: ${restartPolicy}
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          initContainers:
            - name: agent # A sidecar that ships telemetry.
              image: ${vars.agentImage}
              restartPolicy: Always
              resources:
                requests: {cpu: 10m, memory: 32Mi}
                limits: {memory: 32Mi}
              securityContext: ${vars.restricted}
          containers:
            - name: main
              image: ${object.spec.image}
              args: ${object.spec.args}
              env: ${object.spec.env}
              ports: '${http != nil ? [{name: "http", containerPort: http.port}] : nil}'
              readinessProbe: '${http != nil ? {httpGet: {path: http.healthPath, port: "http"}} : nil}'
              resources:
                requests:
                  cpu: ${object.spec.cpu}
                  memory: ${object.spec.memory}
                limits:
                  memory: ${object.spec.memory}
              securityContext: ${vars.restricted}

  actions:
    # Refuses all connections to the Pods, except those from some namespaces to the port http.
    isolate:
      args: [allowFrom]
      actions:
        - name: policy
          apply:
            apiVersion: networking.k8s.io/v1
            kind: NetworkPolicy
            metadata: ${vars.metadata}
            spec:
              podSelector:
                matchLabels: ${vars.labels}
              policyTypes: [Ingress]
              ingress: >-
                ${map(allowFrom, ({
                  from: [{namespaceSelector: {matchLabels: {"kubernetes.io/metadata.name": #}}}],
                  ports: [{port: "http"}]
                }))}

    # Gives the port http an address in the cluster and, if it is public, one outside.
    expose:
      args: [public]
      actions:
        - name: service
          apply:
            apiVersion: v1
            kind: Service
            metadata: ${vars.metadata}
            spec:
              selector: ${vars.labels}
              ports:
                - {name: http, port: 80, targetPort: http}
        - name: ingress
          when: public
          apply:
            apiVersion: networking.k8s.io/v1
            kind: Ingress
            metadata:
              name: ${object.metadata.name}
              labels: ${vars.labels}
              annotations:
                cert-manager.io/cluster-issuer: ${settings.issuer}
            spec:
              tls:
                - hosts: ["${vars.host}"]
                  secretName: ${object.metadata.name}-tls
              rules:
                - host: ${vars.host}
                  http:
                    paths:
                      - path: /
                        pathType: Prefix
                        backend:
                          service:
                            name: ${object.metadata.name}
                            port: {name: http}

    # Keeps the Pods running. It needs the fields of scaling. It has no wait, because a pass that waits prunes nothing,
    # and an App must lose its Ingress even while its Pods are not ready.
    deploy:
      args: [http]
      actions:
        - name: deployment
          apply:
            apiVersion: apps/v1
            kind: Deployment
            metadata: ${vars.metadata}
            spec: # The autoscaler owns replicas.
              selector:
                matchLabels: ${vars.labels}
              template: ${workload.pod(http, "Always")}
        - name: autoscaler
          apply:
            apiVersion: autoscaling/v2
            kind: HorizontalPodAutoscaler
            metadata: ${vars.metadata}
            spec:
              scaleTargetRef:
                apiVersion: apps/v1
                kind: Deployment
                name: ${object.metadata.name}
              minReplicas: ${object.spec.replicas.min ?? min(settings.minReplicas, object.spec.replicas.max)}
              maxReplicas: ${object.spec.replicas.max}
              metrics:
                - type: Resource
                  resource:
                    name: cpu
                    target: {type: Utilization, averageUtilization: 75}
        - name: budget
          apply:
            apiVersion: policy/v1
            kind: PodDisruptionBudget
            metadata: ${vars.metadata}
            spec:
              selector:
                matchLabels: ${vars.labels}
              maxUnavailable: 1
              unhealthyPodEvictionPolicy: AlwaysAllow

    # Runs a Pod to completion at times. It needs the fields schedule and timeZone.
    schedule:
      actions:
        - name: cronJob
          apply:
            apiVersion: batch/v1
            kind: CronJob
            metadata: ${vars.metadata}
            spec:
              schedule: ${object.spec.schedule}
              timeZone: ${object.spec.timeZone}
              concurrencyPolicy: Forbid
              jobTemplate:
                spec:
                  backoffLimit: 2
                  template: ${workload.pod(nil, "Never")}
