# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/receipts-c8437190e7c883a9: v1 t-obi7ZJpQSUw67YcOp5ogqk {"instance":"fixture","rule":"site","uid":"d50b8bc0-50c1-48c2-9c25-90d1c3a5c481","requests":{"record":[{"digest":"PWBAMrw6eWpsXCujThf8Mdek","saved":9007199254740993}]}}
  creationTimestamp: "2027-01-02T05:21:57Z"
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
    time: "2027-01-02T05:21:57Z"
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
    time: "2027-01-02T05:21:57Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/receipts-c8437190e7c883a9: {}
        f:finalizers:
          .: {}
          v:"site.fixture.windvane.dev/finalizer": {}
    manager: windvane:fixture:site
    operation: Update
    time: "2027-01-02T05:21:57Z"
  name: a
  namespace: fixture
  uid: d50b8bc0-50c1-48c2-9c25-90d1c3a5c481
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T05:21:57Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  record: 9007199254740993
---
apiVersion: v1
data:
  value: NnlYR200WjQ=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 E7HeIf6MW9NcCd5e2TqTO4vr {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"d50b8bc0-50c1-48c2-9c25-90d1c3a5c481"},"action":"password","reclaim":"delete","owned":true,"key":"0v6eEieqo0ShHDuPq_nGlpud"}
  creationTimestamp: "2027-01-02T05:21:57Z"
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
          k:{"uid":"d50b8bc0-50c1-48c2-9c25-90d1c3a5c481"}: {}
    manager: windvane/fixture
    operation: Apply
    time: "2027-01-02T05:21:57Z"
  name: password-a
  namespace: fixture
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: d50b8bc0-50c1-48c2-9c25-90d1c3a5c481
  uid: ef3383ea-0a14-44e0-b4dc-b7454c1fbe1a
type: Opaque
---
apiVersion: v1
data:
  format: MQ==
  id: dWR3aWNuY28yNGtwZ25zc3hsY2Rod3Q2ZHY=
  key: Cf5m2wD0W9XKNGB0qUoA0MJFkw/rj6gpQstdV4cha44=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T05:21:57Z"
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
    time: "2027-01-02T05:21:57Z"
  name: windvane.fixture
  namespace: fixture
  uid: 42f019a5-b3b9-4b99-94cb-998b5c10d56d
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoic2l0ZSIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InIzYmVlMWU1ZGUxOWEiLCJyZXZpc2lvbiI6InIzYmVlMWU1ZGUxOWEiLCJzdGF0ZSI6IlJ1bm5pbmciLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6MywiZmluYWxpemVycyI6W3sibmFtZSI6InNpdGUuZml4dHVyZS53aW5kdmFuZS5kZXYvZmluYWxpemVyIiwiYXBpVmVyc2lvbiI6InRlc3QuZXhhbXBsZS92MSIsImtpbmQiOiJXaWRnZXQiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn1dLCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoiZml4dHVyZS1mYXIifSx7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJTZWNyZXQiLCJuYW1lc3BhY2UiOiJmaXh0dXJlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoiZml4dHVyZSIsInBhdGNoZWQiOnRydWV9XX0=
  format: MQ==
  text: H4sIAAAAAAAA/6RUwW7bMAy9+ysIo4cNcBz0Nui69rZhRVtsZ1ZiYrW2JEi0U9fwvw+ylCZp1m7Ark/043uPpFerVYFO/yQftDUCdtqoAQ3Viob1cImta/CyeNJGCbjtWyo6YlTIKAoAgx0JCJqpCI5khHbIshEwHXMyBa7pGTvX0nq4rCDR/dJqS1wtLMGhJAEb/cy9p7kAkNYozdqaEGkBVjDx6EjALaEaKwiM3AcB5cXkKfQt1/ZpLivwhCE2PeAJiW8dhYBbOn7M0FzGngUAypOeyaG0ZqO3CwSAzrXjG4cHU1+X0u/oYrecFEyJpkw8q4vJPjySjM1TRR3f53KuINcH/ZJU5sKYbh3BuZznN9LcmIV5ki3qLs6Qmxv0ZPg/JZ9OZbVBX8GrFTe+b+RUo8MQdtarrOaJxsjpw16e9IRM7+q7I+njnpznuSf+KNHAXpvtVfpuwLbP40ejbPfpy+cztQ/We7vL0hj9lliApxaZVB0a9KReAx/IswD2PWXI5fXPOvtA/niOH+fkSR5SapidgKkjbqwScPPj7r6C3rcCyuVpvU7lodZmwFardVnB4371z/emSrlbI6mCgMPSLzhrAtXxs1qrqCYbjTu4WP2Xrcm/gaV+sbS/zSlJXBTlw6oTlO5tow22+oV8OreT2zvE0puTYM6iubr+dn1//Zdw/iTgdwAAAP//tir7wPwEAAA=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T05:21:57Z"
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
    time: "2027-01-02T05:21:57Z"
  name: windvane.fixture.site
  namespace: fixture
  uid: 99f2ce3a-b9b7-4abb-87a8-21a6818a57fb
type: windvane.dev/ledger
---
apiVersion: v1
data:
  size: "1"
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 Pe8mDdLkPdjIOeu_Ig9tEQmI {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"d50b8bc0-50c1-48c2-9c25-90d1c3a5c481"},"action":"config","reclaim":"delete","owned":true,"manifest":"gJHILBkdRyn-YNvYfOlfS5nL"}
  creationTimestamp: "2027-01-02T05:21:57Z"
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
          k:{"uid":"d50b8bc0-50c1-48c2-9c25-90d1c3a5c481"}: {}
    manager: windvane/fixture
    operation: Apply
    time: "2027-01-02T05:21:57Z"
  name: config-a
  namespace: fixture
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: d50b8bc0-50c1-48c2-9c25-90d1c3a5c481
  uid: 2b520e88-3e52-4957-8ff5-d04da4072999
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
  creationTimestamp: "2027-01-02T05:21:57Z"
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
    time: "2027-01-02T05:21:57Z"
  name: rules
  namespace: fixture
  uid: fe37ca24-88f2-4964-8634-61862556dca3
---
apiVersion: v1
data:
  user: a
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/revert-c180b0da51989ade: v1 mWgogmpeJ1puOtUKI6EYaEGl {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"d50b8bc0-50c1-48c2-9c25-90d1c3a5c481"},"fields":[{"path":["data","user"],"was":"nobody","set":"a"}]}
  creationTimestamp: "2027-01-02T05:21:57Z"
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
    time: "2027-01-02T05:21:57Z"
  name: shared
  namespace: fixture
  uid: 2bf3800b-d75c-49b2-8ece-205273ee3d00
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 wwS0YGls-dyYUiuENEs2PFH0 {"instance":"fixture","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture","name":"a","uid":"d50b8bc0-50c1-48c2-9c25-90d1c3a5c481"},"action":"copy","reclaim":"withParent","manifest":"BEtjQgTowQCHu3I0mfoFAou3"}
  creationTimestamp: "2027-01-02T05:21:57Z"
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
    time: "2027-01-02T05:21:57Z"
  name: copy-a
  namespace: fixture-far
  uid: dbb34030-c75f-4a3f-9a93-1bb857ef7fec
