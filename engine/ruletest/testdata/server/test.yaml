apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: server
spec:
  steps:
    - name: defaults of a CRD and of built-in kinds
      give:
        Probe server/a: {spec: {ports: [port: 80], data: {one: "1", two: "2"}}}
      expect:
        Probe server/a:
          metadata: {generation: 1}
          spec: {size: 3, nested: {depth: 2}, ports: [protocol: TCP]}
        Secret server/a: {type: Opaque, data: {one: MQ==}}
        Deployment server/a:
          metadata: {generation: 1}
          spec: {replicas: 1, template: {spec: {containers: [resources: {requests: {cpu: 500m}}]}}}
        Namespace server: {metadata: {labels: {kubernetes.io/metadata.name: server}}, status: {phase: Active}}

    - name: labels and status start no generation, but a Deployment's annotations do
      give:
        Probe server/a: {metadata: {labels: {a: b}}, status: {note: kept}}
        Deployment server/a: {metadata: {annotations: {a: b}}}
      expect:
        Probe server/a: {metadata: {generation: 1}, status: {note: kept}}
        Deployment server/a: {metadata: {generation: 2}}

    - name: an apply drops what it stops stating, and leaves the fields of others
      give:
        Secret server/a: {stringData: {theirs: "3"}}
        Probe server/a: {spec: {data: {two: null}}}
      expect:
        Probe server/a: {metadata: {generation: 2}}
        Secret server/a: {stringData: {one: "1", two: (absent), theirs: "3"}}

    - name: a normalised value is no drift
      restart: true
      expect:
        Deployment server/a: (unchanged)

    - name: a selector is immutable
      give:
        Probe server/a: {spec: {app: two}}
      expect:
        Deployment server/a: {metadata: {uid: (changed)}, spec: {selector: {matchLabels: {app: two}}}}

    - name: a schema refuses a child
      give:
        Probe server/a: {spec: {copy: 10}}
      errors: [should be less than or equal to 9]
      expect:
        Probe server/copy: (absent)

    - name: each Service gets an address of its own
      give:
        Endpoint server/a: {spec: {service: {ports: [port: 80]}}}
        Endpoint server/b: {spec: {service: {type: NodePort, ports: [port: 80]}}}
        Endpoint server/headless: {spec: {service: {clusterIP: None}}}
      expect:
        Service server/a:
          spec: {clusterIPs: ['${objects["Endpoint server/a"].status.address}'], ports: [nodePort: (absent)]}
        Service server/b: {spec: {clusterIP: (present), ports: [nodePort: (present)]}}
        Endpoint server/headless: {status: {address: None}}
      assert:
        - objects["Service server/a"].spec.clusterIP != objects["Service server/b"].spec.clusterIP

    - name: a Service keeps its address and its node port, until it is only a name
      give:
        Endpoint server/a: {spec: {service: {type: ExternalName, externalName: a.example}}}
        Endpoint server/b: {spec: {service: {ports: [{port: 80, targetPort: 8080}]}}}
      expect:
        Endpoint server/a: {status: {address: none}}
        Service server/b: {spec: {clusterIP: (unchanged), ports: [{targetPort: 8080, nodePort: (unchanged)}]}}

    - name: the scale subresource
      give:
        StatefulSet server/db:
          metadata: {annotations: {sleep: "true"}}
          spec:
            replicas: 4
            selector: {matchLabels: {app: db}}
            template: {metadata: {labels: {app: db}}, spec: &pod {containers: [{name: db, image: "db:1"}]}}
      expect:
        StatefulSet server/db: {spec: {replicas: 0}}

    - name: a target whose labels are replaced is still reverted after a restart
      give:
        StatefulSet server/db: {metadata: {labels: null}}

    - restart: true
      give:
        StatefulSet server/db: {metadata: {annotations: {sleep: "false"}}}
      expect:
        StatefulSet server/db: {spec: {replicas: 4}}

    - name: a spent budget holds an eviction back
      give:
        PodDisruptionBudget server/all:
          spec: {minAvailable: 1, selector: {matchLabels: {evict: now}}}
          status: {observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}
        Pod server/p: {spec: *pod, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}

    - give:
        Pod server/p: {metadata: {labels: {evict: now}}}
      expect:
        Pod server/p: (present)

    - delete: [PodDisruptionBudget server/all]
      advance: 2m
      expect:
        Pod server/p: (absent)

    - name: each timer on the way fires
      give:
        ConfigMap server/ticks: {}
      advance: 210m
      logs: [tick, tick, tick]

    - name: an object goes with its last owner
      give:
        ConfigMap server/first: {}
        ConfigMap server/second: {metadata: {finalizers: [example.com/hold]}}
        ConfigMap server/owned:
          metadata:
            ownerReferences:
              - {apiVersion: v1, kind: ConfigMap, name: first, uid: '${objects["ConfigMap server/first"].metadata.uid}'}
              - {apiVersion: v1, kind: ConfigMap, name: second, uid: '${objects["ConfigMap server/second"].metadata.uid}'}
      delete: [ConfigMap server/first, ConfigMap server/second]
      expect:
        ConfigMap server/second: {metadata: {deletionTimestamp: (present)}}
        ConfigMap server/owned: (present)

    - give:
        ConfigMap server/second: {metadata: {finalizers: null}}
      expect:
        ConfigMap server/second: (absent)
        ConfigMap server/owned: (absent)

    - name: a namespace waits for its content
      give:
        ConfigMap server/ticks: {metadata: {finalizers: [example.com/hold]}}
      delete: [Namespace server]
      expect:
        Namespace server: {status: {phase: Terminating}}
        StatefulSet server/db: (absent)
        Secret server/a: (absent)
        ConfigMap server/ticks: {metadata: {deletionTimestamp: (present)}}

    - give:
        ConfigMap server/ticks: {metadata: {finalizers: null}}
      expect:
        Namespace server: (absent)
