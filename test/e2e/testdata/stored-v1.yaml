# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-939a7bff7e385a43: v1 ikp9SHEje4Qk9FPvpWGE3ZZG {"instance":"fixture","uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095"}
    windvane.dev/receipts-c8437190e7c883a9: v1 dFIMQGN9NKprk1GiHQ7sD9Ak {"instance":"fixture","rule":"site","uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095","requests":{"record":[{"digest":"boerfuuhDSlil56O-au01GmK","saved":9007199254740993}]}}
  creationTimestamp: "2027-01-02T06:03:10Z"
  finalizers:
  - site.fixture.windvane.dev/finalizer
  generation: 1
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:size: {}
    manager: tester
    operation: Apply
    time: "2027-01-02T06:03:10Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
        f:record: {}
    manager: windvane/fixture/site
    operation: Update
    subresource: status
    time: "2027-01-02T06:03:10Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-939a7bff7e385a43: {}
          f:windvane.dev/receipts-c8437190e7c883a9: {}
        f:finalizers:
          .: {}
          v:"site.fixture.windvane.dev/finalizer": {}
    manager: windvane:fixture:site
    operation: Update
    time: "2027-01-02T06:03:10Z"
  name: a
  namespace: fixture
  uid: 9e4864ca-1b74-4c9e-af15-8bcfcfe64095
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T06:03:10Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  record: 9007199254740993
---
apiVersion: v1
data:
  value: OE5aY2lBWUQ=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 wZctMrmANKf13TETPIYA5Vz4 {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095"},"action":"password","reclaim":"delete","owned":true,"key":"cK_3f7BEaA1QUPWNtB4yIOBt"}
  creationTimestamp: "2027-01-02T06:03:10Z"
  labels:
    windvane.dev/instance: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:value: {}
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
        f:ownerReferences:
          k:{"uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095"}: {}
    manager: windvane/fixture
    operation: Apply
    time: "2027-01-02T06:03:10Z"
  name: password-a
  namespace: fixture
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: 9e4864ca-1b74-4c9e-af15-8bcfcfe64095
  uid: 637821ec-2427-4ee8-802d-8e0b5e06c9e9
type: Opaque
---
apiVersion: v1
data:
  format: MQ==
  id: dG1ybHBhN2hleHAzemg3dnR5ajRub2RvaXg=
  key: f1F/IERq0uLeigSAfiimcARyqIVTV7AGn0PcnGtyM7s=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T06:03:10Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:format: {}
        f:id: {}
        f:key: {}
      f:metadata:
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/ledger: {}
      f:type: {}
    manager: windvane
    operation: Update
    time: "2027-01-02T06:03:10Z"
  name: windvane.fixture
  namespace: fixture
  uid: 51843def-acd4-44af-a313-a99c4af0f10e
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoic2l0ZSIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InIzYmVlMWU1ZGUxOWEiLCJyZXZpc2lvbiI6InIzYmVlMWU1ZGUxOWEiLCJzdGF0ZSI6IlJ1bm5pbmciLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6MywiZmluYWxpemVycyI6W3sibmFtZSI6InNpdGUuZml4dHVyZS53aW5kdmFuZS5kZXYvZmluYWxpemVyIiwiYXBpVmVyc2lvbiI6InRlc3QuZXhhbXBsZS92MSIsImtpbmQiOiJXaWRnZXQiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn1dLCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoiZml4dHVyZS1mYXIifSx7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJTZWNyZXQiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoiZml4dHVyZSIsInBhdGNoZWQiOnRydWV9XX0=
  format: MQ==
  text: H4sIAAAAAAAA/6RUwW7bMAy9+ysIo4cNcBz0Nui69rZhRVtsZ1ZiYrW2JEi0U9fwvw+ylCZp1m7Ark/043uPpFerVYFO/yQftDUCdtqoAQ3Viob1cImta/CyeNJGCbjtWyo6YlTIKAoAgx0JCJqpCI5khHbIshEwHXMyBa7pGTvX0nq4rCDR/dJqS1wtLMGhJAEb/cy9p7kAkNYozdqaEGkBVjDx6EjALaEaKwiM3AcB5cXkKfQt1/ZpLivwhCE2PeAJiW8dhYBbOn7M0FzGngUAypOeyaG0ZqO3CwSAzrXjG4cHU1+X0u/oYrecFEyJpkw8q4vJPjySjM1TRR3f53KuINcH/ZJU5sKYbh3BuZznN9LcmIV5ki3qLs6Qmxv0ZPg/JZ9OZbVBX8GrFTe+b+RUo8MQdtarrOaJxsjpw16e9IRM7+q7I+njnpznuSf+KNHAXpvtVfpuwLbP40ejbPfpy+cztQ/We7vL0hj9lliApxaZVB0a9KReAx/IswD2PWXI5fXPOvtA/niOH+fkSR5SapidgKkjbqwScPPj7r6C3rcCyuVpvU7lodZmwFardVnB4371z/emSrlbI6mCgMPSLzhrAtXxs1qrqCYbjTu4WP2Xrcm/gaV+sbS/zSlJXBTlw6oTlO5tow22+oV8OreT2zvE0puTYM6iubr+dn1//Zdw/iTgdwAAAP//tir7wPwEAAA=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T06:03:10Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:entry: {}
        f:format: {}
        f:text: {}
      f:metadata:
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/ledger: {}
      f:type: {}
    manager: windvane
    operation: Update
    time: "2027-01-02T06:03:11Z"
  name: windvane.fixture.site
  namespace: fixture
  uid: caf392df-e65a-4a58-a4b8-a0502602d9cb
type: windvane.dev/ledger
---
apiVersion: v1
data:
  size: "1"
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 FmcP3QtNgPTYyDV2RDTCVEIx {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095"},"action":"config","reclaim":"delete","owned":true,"manifest":"Ag7gDbXuDHsBuys-M5XxomFy"}
  creationTimestamp: "2027-01-02T06:03:10Z"
  labels:
    windvane.dev/instance: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:size: {}
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
        f:ownerReferences:
          k:{"uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095"}: {}
    manager: windvane/fixture
    operation: Apply
    time: "2027-01-02T06:03:10Z"
  name: config-a
  namespace: fixture
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: 9e4864ca-1b74-4c9e-af15-8bcfcfe64095
  uid: 1d5c3575-a13d-4516-bc59-768a06578d7c
---
apiVersion: v1
data:
  main: "---\napiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata:\n  name: site\nspec:\n
    \ watch: {apiVersion: test.example/v1, kind: Widget, namespace: fixture}\n  conditions:\n
    \   - {type: Ready, status: \"${result.ok}\", reason: \"${result.reason}\", message:
    \"${result.message}\"}\n  \n  actions:\n    - name: config\n      apply: {apiVersion:
    v1, kind: ConfigMap, metadata: {name: \"config-${object.metadata.name}\"}, data:
    {size: \"${object.spec.size}\"}}\n    - name: copy\n      reclaim: withParent\n
    \     apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: fixture-far,
    name: \"copy-${object.metadata.name}\"}}\n    - name: password\n      key: first\n
    \     create: {apiVersion: v1, kind: Secret, metadata: {name: \"password-${object.metadata.name}\"},
    stringData: {value: \"${random(8)}\"}}\n    - name: borrow\n      target: related.shared\n
    \     revert: true\n      patch: {data: {user: \"${object.metadata.name}\"}}\n
    \   - name: record\n      http: {method: POST, url: \"http://records.invalid/\",
    json: \"${object.spec.size}\", key: once, save: response.json.id}\n  related:
    {shared: {apiVersion: v1, kind: ConfigMap, name: shared}}\n  status: {record:
    \"${actions.record}\"}\n  finalizer:\n    actions:\n      - name: unrecord\n        http:
    {method: DELETE, url: \"http://records.invalid/${actions.record}\"}\n"
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T06:03:10Z"
  labels:
    windvane.dev/rules: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:main: {}
      f:metadata:
        f:labels:
          f:windvane.dev/rules: {}
    manager: tester
    operation: Apply
    time: "2027-01-02T06:03:10Z"
  name: rules
  namespace: fixture
  uid: eebda87c-6b02-485f-8176-eb6913641d5b
---
apiVersion: v1
data:
  user: a
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/revert-c180b0da51989ade: v1 _gYLK9Vks5Ppeg4jI2TtRFnG {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095"},"fields":[{"path":["data","user"],"was":"nobody","set":"a"}]}
  creationTimestamp: "2027-01-02T06:03:10Z"
  labels:
    windvane.dev/patched-f16d05ec6b29248d: "true"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:user: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/revert-c180b0da51989ade: {}
        f:labels:
          .: {}
          f:windvane.dev/patched-f16d05ec6b29248d: {}
    manager: windvane:fixture:site
    operation: Update
    time: "2027-01-02T06:03:10Z"
  name: shared
  namespace: fixture
  uid: e51816d7-f084-4878-b3b7-4a2fd3ec5089
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 bHeO9LWm4z1JVdnoO-tu5k9r {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"9e4864ca-1b74-4c9e-af15-8bcfcfe64095"},"action":"copy","reclaim":"withParent","manifest":"3pKVdxlR9M9cSQqkx0wdCjG9"}
  creationTimestamp: "2027-01-02T06:03:10Z"
  labels:
    windvane.dev/instance: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
    manager: windvane/fixture
    operation: Apply
    time: "2027-01-02T06:03:10Z"
  name: copy-a
  namespace: fixture-far
  uid: 75a4930e-0900-4e75-92e3-9c4cd2eddca4
