apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: required
spec:
  steps:
    - name: a match that waits does not start
      give:
        Client required/a: {spec: {ports: ["80", "443"], zone: east}}
      assert: ['objects["Client required/a"].status == nil']

    - name: a child waits for its value, and so do later actions
      give:
        Client required/a: {spec: {enabled: true}}
      assert: ['objects["Client required/a"].status.message matches "^Waiting .*the host is not known yet"']
      expect:
        ConfigMap required/port-80: (absent)
        Secret required/login: (absent)

    - name: the value arrives
      give:
        Client required/a: {spec: {host: db}}
      assert: ['secret(objects["Secret required/login"], "auth") startsWith "admin:$2a$10$"']
      expect:
        ConfigMap required/port-80: {data: {host: db}}
        ConfigMap required/port-443: {data: {host: db}}

    - name: values that go away change and prune nothing
      give:
        Client required/a: {spec: {host: null, zone: null, ports: ["80"]}}
      expect: &kept
        Client required/a: {status: {zone: east}}
        ConfigMap required/port-80: (unchanged)
        ConfigMap required/port-443: (unchanged)
        Secret required/login: (unchanged)

    - name: a list that goes away is not an empty one
      give:
        Client required/a: {spec: {host: db, ports: null}}
      assert: ['objects["Client required/a"].status.message matches "^Waiting .*waiting for object.spec.ports"']
      expect: *kept

    - name: a match that waits does not stop, even after a restart
      give:
        Client required/a: {spec: {enabled: null, ports: []}}
      restart: true
      expect: *kept

    - name: false is a value
      give:
        Client required/a: {spec: {enabled: false}}
      expect:
        ConfigMap required/port-80: (absent)
