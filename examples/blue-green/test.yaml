apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: blue-green
spec:
  # Each Deployment's name ends in the hash of its image.
  steps:
    - name: there is no traffic before the first image is ready
      give:
        Release releases/shop: {spec: {image: "shop:1"}}
      expect:
        Deployment releases/shop-46d7a3595a2bda26: {spec: {replicas: 2}}
        Service releases/shop: (absent)

    - name: it is ready
      give:
        Deployment releases/shop-46d7a3595a2bda26: &ready
          status:
            observedGeneration: 1
            replicas: 2
            updatedReplicas: 2
            readyReplicas: 2
            availableReplicas: 2
            conditions:
              - {type: Available, status: "True"}
              - {type: Progressing, status: "True", reason: NewReplicaSetAvailable}
      expect:
        Service releases/shop: {spec: {selector: {example.com/deployment: shop-46d7a3595a2bda26}}}
        Release releases/shop: {status: {active: shop-46d7a3595a2bda26}}

    - name: a new image starts beside the old one
      give:
        Release releases/shop: {spec: {image: "shop:2", hold: true}}
      expect:
        Deployment releases/shop-46d7a3595a2bda26: (unchanged)
        Deployment releases/shop-30a31d280eb5ee41: (present)
        Service releases/shop: (unchanged)

    - name: on hold, it gets no traffic
      give:
        Deployment releases/shop-30a31d280eb5ee41: *ready
      expect:
        Service releases/shop: (unchanged)
        Release releases/shop: {status: {active: shop-46d7a3595a2bda26, conditions: [{type: Ready, reason: Waiting}]}}

    - name: the switch
      give:
        Release releases/shop: {spec: {hold: false}}
      expect:
        Service releases/shop: {spec: {selector: {example.com/deployment: shop-30a31d280eb5ee41}}}
        Deployment releases/shop-46d7a3595a2bda26: (absent)

    - name: an image that never gets ready
      give:
        Release releases/shop: {spec: {image: "shop:1"}}
      expect:
        Deployment releases/shop-46d7a3595a2bda26: (present)
        Service releases/shop: (unchanged)

    - name: going back removes it
      give:
        Release releases/shop: {spec: {image: "shop:2"}}
      expect:
        Deployment releases/shop-46d7a3595a2bda26: (absent)
        Deployment releases/shop-30a31d280eb5ee41: (unchanged)
