apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: nodeset
spec:
  steps:
    - name: it waits for its Controller
      give:
        Node worker-a: {metadata: {labels: {topology.kubernetes.io/zone: east}}}
        Secret slurm/auth: {stringData: {KEY: first}}
        Pod slurm/gpu-1:
          spec:
            nodeName: worker-a
            terminationGracePeriodSeconds: 0
            containers: [{name: worker, image: "worker:1"}]
        NodeSet slurm/gpu:
          spec: {controller: main, image: "worker:1", replicas: 2, minReadySeconds: 300}
      expect:
        Pod slurm/gpu-0: (absent)
        NodeSet slurm/gpu:
          status: {conditions: [{type: Ready, status: "False", reason: Waiting}]}

    - name: it makes one Pod and adopts the orphan
      give:
        Controller slurm/main: {spec: {address: "main:6817", secret: auth}}
      expect:
        Pod slurm/gpu-0:
          spec: {containers: [{env: [{name: CONTROLLER, value: "main:6817"}]}]}
        Pod slurm/gpu-1:
          metadata: {uid: (unchanged), ownerReferences: [{kind: NodeSet, name: gpu}]}
        NodeSet slurm/gpu:
          status: {replicas: 2, ready: 0, cordoned: 0, zones: [east]}

    - name: a Pod turns Ready
      give:
        Pod slurm/gpu-1:
          status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "${now()}"}]}
      expect:
        NodeSet slurm/gpu: {status: {ready: 1, available: 0}}

    - name: it is available after minReadySeconds
      advance: 5m
      expect:
        NodeSet slurm/gpu: {status: {ready: 1, available: 1}}

    - name: its Node is cordoned and relabelled
      give:
        Node worker-a:
          metadata: {labels: {topology.kubernetes.io/zone: west}}
          spec: {unschedulable: true}
      expect:
        NodeSet slurm/gpu: {status: {cordoned: 1, zones: [west]}}

    - name: a new key replaces the Pods
      give:
        Secret slurm/auth: {stringData: {KEY: second}}
      expect:
        Pod slurm/gpu-0: {metadata: {uid: (changed)}}
        Pod slurm/gpu-1: {metadata: {uid: (changed)}}

    - name: a deleted Pod comes back
      delete: [Pod slurm/gpu-0]
      expect:
        Pod slurm/gpu-0: {metadata: {uid: (changed)}}

    - name: scaling down
      give:
        NodeSet slurm/gpu: {spec: {replicas: 1}}
      expect:
        Pod slurm/gpu-0: (unchanged)
        Pod slurm/gpu-1: (absent)
        NodeSet slurm/gpu: {status: {replicas: 1}}
