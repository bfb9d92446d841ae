# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-939a7bff7e385a43: v1 -0JNIb3RZ2_hacWdyja34-B1 {"instance":"fixture","uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d"}
    windvane.dev/receipts-c8437190e7c883a9: v1 mYIg-Iba9D93LaS4NNn5lTmh {"instance":"fixture","rule":"site","uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d","requests":{"record":[{"digest":"gLTE6OVqi8Ed19FZWQlLaoZY","saved":9007199254740993}]}}
  creationTimestamp: "2027-01-02T06:44:08Z"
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
    time: "2027-01-02T06:44:08Z"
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
    time: "2027-01-02T06:44:09Z"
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
    time: "2027-01-02T06:44:09Z"
  name: a
  namespace: fixture
  uid: dcf3420b-5c8d-46b5-8d3c-98a69293432d
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T06:44:08Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  record: 9007199254740993
---
apiVersion: v1
data:
  value: eGs0blgyOTc=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 nXreKWEuWLdL1g1QPfPZqWFD {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d"},"action":"password","reclaim":"delete","owned":true,"key":"VN4qxnWQHT1VH4f5Ftf8kQqa"}
  creationTimestamp: "2027-01-02T06:44:08Z"
  labels:
    windvane.dev/instance: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:value: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/mark: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d"}: {}
      f:type: {}
    manager: windvane/fixture
    operation: Update
    time: "2027-01-02T06:44:08Z"
  name: password-a
  namespace: fixture
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: dcf3420b-5c8d-46b5-8d3c-98a69293432d
  uid: 2f1ecbdf-c0f8-4cb8-a167-a7704f1360ca
type: Opaque
---
apiVersion: v1
data:
  format: MQ==
  id: aXZxdWRvdndqYml0bWR2ZnRmZ25rN3Zlamo=
  key: 4cg9+hsvBzOcVme7+hSMuyWHOlWHDGLhB60m9WTvBC0=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T06:44:08Z"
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
    time: "2027-01-02T06:44:08Z"
  name: windvane.fixture
  namespace: fixture
  uid: 0598b90f-5e03-4690-b733-2189f6c3f4cc
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoic2l0ZSIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InIzYmVlMWU1ZGUxOWEiLCJyZXZpc2lvbiI6InIzYmVlMWU1ZGUxOWEiLCJzdGF0ZSI6IlJ1bm5pbmciLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6MywiZmluYWxpemVycyI6W3sibmFtZSI6InNpdGUuZml4dHVyZS53aW5kdmFuZS5kZXYvZmluYWxpemVyIiwiYXBpVmVyc2lvbiI6InRlc3QuZXhhbXBsZS92MSIsImtpbmQiOiJXaWRnZXQiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn1dLCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoiZml4dHVyZS1mYXIifSx7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJTZWNyZXQiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoiZml4dHVyZSIsInBhdGNoZWQiOnRydWV9XX0=
  format: MQ==
  text: H4sIAAAAAAAA/6RUwW7bMAy9+ysIo4cNcBz0Nui69rZhRVtsZ1ZiYrW2JEi0U9fwvw+ylCZp1m7Ark/043uPpFerVYFO/yQftDUCdtqoAQ3Viob1cImta/CyeNJGCbjtWyo6YlTIKAoAgx0JCJqpCI5khHbIshEwHXMyBa7pGTvX0nq4rCDR/dJqS1wtLMGhJAEb/cy9p7kAkNYozdqaEGkBVjDx6EjALaEaKwiM3AcB5cXkKfQt1/ZpLivwhCE2PeAJiW8dhYBbOn7M0FzGngUAypOeyaG0ZqO3CwSAzrXjG4cHU1+X0u/oYrecFEyJpkw8q4vJPjySjM1TRR3f53KuINcH/ZJU5sKYbh3BuZznN9LcmIV5ki3qLs6Qmxv0ZPg/JZ9OZbVBX8GrFTe+b+RUo8MQdtarrOaJxsjpw16e9IRM7+q7I+njnpznuSf+KNHAXpvtVfpuwLbP40ejbPfpy+cztQ/We7vL0hj9lliApxaZVB0a9KReAx/IswD2PWXI5fXPOvtA/niOH+fkSR5SapidgKkjbqwScPPj7r6C3rcCyuVpvU7lodZmwFardVnB4371z/emSrlbI6mCgMPSLzhrAtXxs1qrqCYbjTu4WP2Xrcm/gaV+sbS/zSlJXBTlw6oTlO5tow22+oV8OreT2zvE0puTYM6iubr+dn1//Zdw/iTgdwAAAP//tir7wPwEAAA=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T06:44:08Z"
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
    time: "2027-01-02T06:44:09Z"
  name: windvane.fixture.site
  namespace: fixture
  uid: 9d244d3e-484e-48c9-8780-daf114d73cf6
type: windvane.dev/ledger
---
apiVersion: v1
data:
  size: "1"
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 j_Hob_TW2vEKrMuMmTiHGn5m {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d"},"action":"config","reclaim":"delete","owned":true,"manifest":"F5U23eRbqqQ3ugDkkVqBOasb"}
  creationTimestamp: "2027-01-02T06:44:08Z"
  labels:
    windvane.dev/instance: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:size: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/mark: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d"}: {}
    manager: windvane/fixture
    operation: Update
    time: "2027-01-02T06:44:08Z"
  name: config-a
  namespace: fixture
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: dcf3420b-5c8d-46b5-8d3c-98a69293432d
  uid: 463a249e-0cd3-45e9-a2ce-1a1214386a87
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
  creationTimestamp: "2027-01-02T06:44:06Z"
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
    time: "2027-01-02T06:44:06Z"
  name: rules
  namespace: fixture
  uid: c08b4fae-684c-44a0-9082-77b5fb1be600
---
apiVersion: v1
data:
  user: a
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/revert-c180b0da51989ade: v1 Bn-y8MFbbiX7QBE020RxbOet {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d"},"fields":[{"path":["data","user"],"was":"nobody","set":"a"}]}
  creationTimestamp: "2027-01-02T06:44:06Z"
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
    time: "2027-01-02T06:44:09Z"
  name: shared
  namespace: fixture
  uid: cebbb7fb-f01b-4ed6-9192-c19732bd53df
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 R4uOW3RE8qDdGNPu_tSYHevh {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"dcf3420b-5c8d-46b5-8d3c-98a69293432d"},"action":"copy","reclaim":"withParent","manifest":"DrZfkrSA1eEogwHrzfAE3AGE"}
  creationTimestamp: "2027-01-02T06:44:08Z"
  labels:
    windvane.dev/instance: fixture
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/mark: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
    manager: windvane/fixture
    operation: Update
    time: "2027-01-02T06:44:08Z"
  name: copy-a
  namespace: fixture-far
  uid: 38141fa6-7798-4c9b-ae2f-cc968cd7669a
