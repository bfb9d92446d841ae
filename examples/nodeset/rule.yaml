# Manages the worker Pods of a NodeSet, which connect to the Controller that it names.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: nodeset
spec:
  watch:
    apiVersion: slurm.example.com/v1
    kind: NodeSet
  define:
    fields:
      controller: string | required
      image: string | required
      replicas: integer | default=1 minimum=0 maximum=1000
      minReadySeconds: integer | default=0 minimum=0
    statusFields:
      replicas: integer
      ready: integer
      available: integer
      cordoned: integer
      zones: "[]string"
  related:
    controller:
      apiVersion: slurm.example.com/v1
      kind: Controller
      name: ${object.spec.controller}
    key:
      apiVersion: v1
      kind: Secret
      name: ${related.controller.spec.secret}
    pods:
      apiVersion: v1
      kind: Pod
      ownedBy: object
    nodes:
      apiVersion: v1
      kind: Node
      names: "${filter(map(related.pods, .spec.nodeName), # != nil)}"
      triggers:
        modified: changed("spec.unschedulable") || labelsChanged()
  vars:
    readySince: "${map(filter(map(related.pods, condition(#, 'Ready')), .status == 'True'), .lastTransitionTime)}"
  actions:
    - name: workers
      forEach: 1..object.spec.replicas
      adopt: true
      key: ${hash([object.spec.image, related.controller.spec.address, related.key.data])}
      create:
        apiVersion: v1
        kind: Pod
        metadata:
          name: ${dnsName(object.metadata.name, string(index))}
          labels:
            slurm.example.com/nodeset: ${dnsName(object.metadata.name)}
        spec:
          containers:
            - name: worker
              image: ${object.spec.image}
              env:
                - name: CONTROLLER
                  value: ${related.controller.spec.address}
              envFrom:
                - secretRef:
                    name: ${related.key.metadata.name}
  status:
    replicas: ${len(related.pods)}
    ready: ${len(vars.readySince)}
    available: ${count(vars.readySince, elapsed(#, object.spec.minReadySeconds))}
    cordoned: ${count(related.nodes, .spec.unschedulable)}
    zones: ${uniq(map(related.nodes, .metadata.labels["topology.kubernetes.io/zone"] ?? "unknown"))}
