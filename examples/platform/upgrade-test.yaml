apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: platform-upgrade
spec:
  steps:
    - name: three Apps run, of which one is in staging
      give:
        App upgrade/preview: {metadata: {labels: {env: staging}}, spec: {image: "web:2"}}
        App upgrade/web: {spec: {image: "web:1"}}
        App upgrade/cart: {spec: {image: "cart:1"}}
        Deployment upgrade/preview:
          status: &ready
            observedGeneration: ${objects["Deployment upgrade/preview"].metadata.generation}
            replicas: 1
            updatedReplicas: 1
            readyReplicas: 1
            availableReplicas: 1
            conditions:
              - {type: Available, status: "True"}
              - {type: Progressing, status: "True", reason: NewReplicaSetAvailable}
        Deployment upgrade/web: &webIsReady
          status:
            <<: *ready
            observedGeneration: ${objects["Deployment upgrade/web"].metadata.generation}
        Deployment upgrade/cart: &cartIsReady
          status:
            <<: *ready
            observedGeneration: ${objects["Deployment upgrade/cart"].metadata.generation}
      state: {app: Running}

    - name: a bad image of the agent goes to staging first
      edit:
        Library workload: {spec: {vars: {agentImage: "agent:bad"}}}
      state: {app: RollingOut}
      expect:
        Deployment upgrade/preview: &bad {spec: {template: {spec: {initContainers: [image: "agent:bad"]}}}}
        Deployment upgrade/web: (unchanged)
        Deployment upgrade/cart: (unchanged)

    - name: it does not become ready, so the rollout halts
      advance: 1h
      state: {app: Halted}
      errors: [App upgrade/preview was not healthy within 10m]
      expect:
        Deployment upgrade/preview: *bad
        Deployment upgrade/web: (unchanged)
        Deployment upgrade/cart: (unchanged)

    - name: a hotfix in production still goes through, with the old agent
      give:
        App upgrade/web: {spec: {image: "web:1.1"}}
        Deployment upgrade/web: *webIsReady
      expect:
        Deployment upgrade/web: {spec: {template: {spec: {containers: [image: "web:1.1"], initContainers: (unchanged)}}}}

    - name: a revert restores staging
      revert: true
      give:
        Deployment upgrade/preview: {status: *ready}
      state: {app: Running}
      expect:
        Deployment upgrade/preview: {metadata: {uid: (unchanged)}}
      assert:
        - >-
          objects["Deployment upgrade/preview"].spec.template.spec.initContainers ==
          objects["Deployment upgrade/web"].spec.template.spec.initContainers

    - name: a good image becomes ready in staging, and stays there for a while
      edit:
        Library workload: {spec: {vars: {agentImage: "agent:good"}}}
      give:
        Deployment upgrade/preview: {status: *ready}
      advance: 25m
      state: {app: RollingOut}
      expect:
        Deployment upgrade/preview: &good {spec: {template: {spec: {initContainers: [image: "agent:good"]}}}}
        Deployment upgrade/web: (unchanged)
        Deployment upgrade/cart: (unchanged)

    - name: after the pause it reaches a part of production, which a hash of the names chooses
      advance: 6m
      expect:
        Deployment upgrade/web: *good
        Deployment upgrade/cart: (unchanged)

    - name: there it waits for a person
      give:
        Deployment upgrade/web: *webIsReady
      advance: 1d
      state: {app: RollingOut}
      expect:
        Deployment upgrade/cart: (unchanged)

    - name: a promotion finishes it
      rollout: {app: promote}
      give:
        Deployment upgrade/cart: *cartIsReady
      state: {app: Running}
      expect:
        Deployment upgrade/cart: *good
