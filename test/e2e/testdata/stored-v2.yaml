# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-cd9e2c7c03035baf: v1 q03c8rZ9qKIaNqGK-JvGoK3Q {"instance":"fixture2","uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2"}
    windvane.dev/receipts-9cbba4ec474f5cca: v1 nBTdLDdenzwTFrRkPjzFOxo0 {"instance":"fixture2","rule":"site","uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2","on":"Widget.test.example/fixture2/a","id":"hw70zNG25vQ-","serial":1798900001049,"requests":{"record":[{"digest":"ubnNDCvvQwR9dGVKpOzuxyJA","saved":9007199254740993}]}}
  creationTimestamp: "2027-01-02T14:26:41Z"
  finalizers:
  - site.fixture2.windvane.dev/finalizer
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
    time: "2027-01-02T14:26:41Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
        f:record: {}
    manager: windvane/fixture2/site
    operation: Update
    subresource: status
    time: "2027-01-02T14:26:41Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-cd9e2c7c03035baf: {}
          f:windvane.dev/receipts-9cbba4ec474f5cca: {}
        f:finalizers:
          .: {}
          v:"site.fixture2.windvane.dev/finalizer": {}
    manager: windvane:fixture2:site
    operation: Update
    time: "2027-01-02T14:26:41Z"
  name: a
  namespace: fixture2
  uid: b7569ce3-b5c0-45d7-8f34-4110e3b20fd2
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-02T14:26:41Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  record: 9007199254740993
---
apiVersion: v1
data:
  value: amZ1RW1Ta2g=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 gwFSdlttri4jTLyGU6pKejaK {"instance":"fixture2","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture2","name":"a","uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2"},"action":"password","reclaim":"delete","owned":true,"key":"ZKN9s-wAMcCYStqs56Y9Zfsl"}
  creationTimestamp: "2027-01-02T14:26:41Z"
  labels:
    windvane.dev/instance: fixture2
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
          k:{"uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2"}: {}
      f:type: {}
    manager: windvane/fixture2
    operation: Update
    time: "2027-01-02T14:26:41Z"
  name: password-a
  namespace: fixture2
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: b7569ce3-b5c0-45d7-8f34-4110e3b20fd2
  uid: bd8f72f2-289e-4a2f-829d-4ff053487bbe
type: Opaque
---
apiVersion: v1
data:
  format: MQ==
  id: d2FzZG9veHRmN3ZzZHQ1cmk2emIyMmtkYmk=
  key: 1iHdoYqdCRS8p9TOROv9xmxyO02KGQ75opiVL2Vjiz8=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T14:26:40Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: fixture2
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
    time: "2027-01-02T14:26:40Z"
  name: windvane.fixture2
  namespace: fixture2
  uid: 7842f6bb-e359-44a9-a2cc-dbfbd2a65a4e
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoia2V5cyIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvbW9yZS1ydWxlcy9tYWluIiwiZ29vZFJldmlzaW9uIjoicmQ0NDIwODM0ZGU1ZSIsInJldmlzaW9uIjoicmQ0NDIwODM0ZGU1ZSIsInN0YXRlIjoiSGVsZCIsIm1lc3NhZ2UiOiJhIGNoYW5nZSBvZiByZWxhdGVkLmxpc3QgKENvbmZpZ01hcCBsaXN0IGluIG5hbWVzcGFjZSBmaXh0dXJlMikgd291bGQgZGVsZXRlLCByZXBsYWNlIG9yIGZpbmFsaXplIDEgb2JqZWN0LCBTZWNyZXQgZml4dHVyZTItZmFyL2tleS15OyB1bmRvIHRoZSBjaGFuZ2UsIG9yIGdvIGFoZWFkIHdpdGg6IHdpbmR2YW5lIGFwcHJvdmUga2V5cyIsIm9iamVjdHMiOjEsImNoaWxkcmVuIjozLCJoZWxkRGVsZXRlcyI6eyJkaWdlc3QiOiJkZTQyYjI5Zjg3MmVkYWFmIiwiY291bnQiOjEsImNhdXNlIjoicmVsYXRlZC5saXN0IChDb25maWdNYXAgbGlzdCBpbiBuYW1lc3BhY2UgZml4dHVyZTIpIiwibmFtZXMiOlsiU2VjcmV0IGZpeHR1cmUyLWZhci9rZXkteSJdLCJhY3Rpb25zIjp7ImtleSI6MH0sInBhcmVudHMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJmaXh0dXJlMiIsIm5hbWUiOiJzaGFyZWQifV19LCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJmaXh0dXJlMiJ9LHsiYXBpVmVyc2lvbiI6InYxIiwia2luZCI6IlNlY3JldCIsIm5hbWVzcGFjZSI6ImZpeHR1cmUyLWZhciJ9XX0=
  format: Mg==
  text: H4sIAAAAAAAA/4yRO4/bMBCEe/6KxeGKO0BSYiNFsG2SzmkSII3hYiOuJEJ8gaTlCIL+e0DrkQeucMnB7rczw7IsBXn1g0NUziLclJUDWa4kD++GA2nf0UH0ykqEb1fNwnAiSYlQAFgyjNDzGEX0XGfpRqnuEKa/mcOhgIXwydlGtV/JF/fd6KlmhEb9StfAx2IFxo4Cy1kASNac+KSMSgjvBQAPHEaE44dOAATWlFgiTFrF9OhRhDw9ZzzVSTkbs2+A8k+c+xugceEL5TS1M4ZOKqaX9WSVEVWuocrpX9eFOjAlxvUF8K+fXV5sfec6cNrFvVeY3qimbChs9p96HsvnSSU289O8A2IKyrafF8RA+ppHn6dAVjrz8vF1m91yJurZrtsknc8FGrLUcogI5461uWx08l6PjxT8X4r1ylzAKhLCz3v1nXN9RJiWH5YI50m7FqF1lufLLH4HAAD//0j27hiYAgAA
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T14:26:40Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: fixture2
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
    time: "2027-01-02T14:26:41Z"
  name: windvane.fixture2.keys
  namespace: fixture2
  uid: 25ae06ab-2df1-4df2-9d3c-d19274f5e347
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoic2l0ZSIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InI2MTkyNmI1MzQxYWYiLCJyZXZpc2lvbiI6InI2MTkyNmI1MzQxYWYiLCJzdGF0ZSI6IlJ1bm5pbmciLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6MywiZmluYWxpemVycyI6W3sibmFtZSI6InNpdGUuZml4dHVyZTIud2luZHZhbmUuZGV2L2ZpbmFsaXplciIsImFwaVZlcnNpb24iOiJ0ZXN0LmV4YW1wbGUvdjEiLCJraW5kIjoiV2lkZ2V0IiwibmFtZXNwYWNlIjoiZml4dHVyZTIifV0sInBsYWNlcyI6W3siYXBpVmVyc2lvbiI6InYxIiwia2luZCI6IkNvbmZpZ01hcCIsIm5hbWVzcGFjZSI6ImZpeHR1cmUyIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoiZml4dHVyZTItZmFyIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiU2VjcmV0IiwibmFtZXNwYWNlIjoiZml4dHVyZTIifSx7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJmaXh0dXJlMiIsInBhdGNoZWQiOnRydWV9XSwiZmluYWxpemVkIjoiMFFCaGNOV2daNmllIn0=
  format: MQ==
  text: H4sIAAAAAAAA/4xUTW/bMAy9+1cQQQ8b4DjIToOua28bVrTFdmYlJlFrS4JEO3WN/vdBlmLX7dYlNz/x471HMuv1ukCnf5EP2hoBR21Uh4YqRd2m22LtDrgtHrVRAm7amoqGGBUyigLAYEMCgmYqgiMZoSOyPAgYXtdkClzREzaupk23LSGV+63VnrgcqwSHkgTs9BO3nr68FADSGqVZWxNiXYA1DNw7EnBDqPoSAiO3QcDqYvAU2por+/iyKsEThth1xhMS3xoKAff0+jFDL6vYswBAueiZJEprdno/QgDoXN2L/BE/Z6XddoKTxm9j4g90Ez75B0OqvUrF1xeDvX8gGRmliCq+J17pl9OCfk4Kcny0vorgKXZm7fqc7EnWqJs4Xz5coyfDCzXLgc0zmviXb4m/mdh6h76ESZHr/61nSdJhCEfrVabzSH0s6sOJn/SETGfafUvSE3/g9anbGW4H9trsL1N6h3Wb1waNss2nr5/fun1vvbfHnM7o98QCPNXIpKpwQE9qGkZHngWwbylDLp9NZtsG8q9H/LGFnuRs4IHZCRga4oNVAq5/3t6V0PpawGp82mxSeKi06bDWarMq4eF0Me9XqkwjsUZSCQG7sV9w1gSqYlqlVWSThcb1HKWes1H572OMHyWdTnpIFEdG+R6rBCXTd9pgrZ/Jp7VYnOxsS2sWxryz5vLq+9Xd1X/M+RuBPwEAAP//LLw51jQFAAA=
kind: Secret
metadata:
  creationTimestamp: "2027-01-02T14:26:40Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: fixture2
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
    time: "2027-01-02T14:26:41Z"
  name: windvane.fixture2.site
  namespace: fixture2
  uid: f11ca2a1-51f1-433c-a298-1e71a1481a3f
type: windvane.dev/ledger
---
apiVersion: v1
data:
  size: "1"
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 krFFULdGqLVnpMsg5R40RAMh {"instance":"fixture2","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture2","name":"a","uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2"},"action":"config","reclaim":"delete","owned":true,"manifest":"3kvbM7PVdXXpz13HTykueo1x"}
  creationTimestamp: "2027-01-02T14:26:41Z"
  labels:
    windvane.dev/instance: fixture2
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
          k:{"uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2"}: {}
    manager: windvane/fixture2
    operation: Update
    time: "2027-01-02T14:26:41Z"
  name: config-a
  namespace: fixture2
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: b7569ce3-b5c0-45d7-8f34-4110e3b20fd2
  uid: 9ef49770-3589-40a8-871e-ae7a48fc8570
---
apiVersion: v1
data:
  keys: x
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T14:26:14Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:keys: {}
    manager: tester
    operation: Apply
    time: "2027-01-02T14:26:41Z"
  name: list
  namespace: fixture2
  uid: 96db5fc6-f78d-4f1d-a1f3-0783eeb47557
---
apiVersion: v1
data:
  main: |
    ---
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata:
      name: keys
    spec:
      watch: {apiVersion: v1, kind: ConfigMap, namespace: fixture2, name: shared}
      deleteLimit: 0
      every: 24h
      related: {list: {apiVersion: v1, kind: ConfigMap, name: list}}
      actions:
        - name: key
          forEach: commaList(related.list.data.keys)
          create:
            apiVersion: v1
            kind: Secret
            metadata: {namespace: fixture2-far, name: "key-${item}"}
            stringData: {value: "${random(8)}"}
        - name: taken
          adopt: {managers: [helm]}
          apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}, data: {a: b}}
      hooks: {deleted: [{log: gone}]}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T14:26:14Z"
  labels:
    windvane.dev/rules: fixture2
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
    time: "2027-01-02T14:26:14Z"
  name: more-rules
  namespace: fixture2
  uid: 73f74efb-6ead-4950-8257-a6888754b7c0
---
apiVersion: v1
data:
  main: "---\napiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata:\n  name: site\nspec:\n
    \ watch: {apiVersion: test.example/v1, kind: Widget, namespace: fixture2}\n  conditions:\n
    \   - {type: Ready, status: \"${result.ok}\", reason: \"${result.reason}\", message:
    \"${result.message}\"}\n  \n  actions:\n    - name: config\n      apply:\n        apiVersion:
    v1\n        kind: ConfigMap\n        metadata: {name: \"config-${object.metadata.name}\"}\n
    \       data: {size: \"${object.spec.size}\"}\n    - name: copy\n      reclaim:
    withParent\n      apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace:
    fixture2-far, name: \"copy-${object.metadata.name}\"}}\n    - name: password\n
    \     key: first\n      create:\n        apiVersion: v1\n        kind: Secret\n
    \       metadata: {name: \"password-${object.metadata.name}\"}\n        stringData:
    {value: \"${random(8)}\"}\n    - name: borrow\n      target: related.shared\n
    \     revert: true\n      patch: {data: {user: \"${object.metadata.name}\"}}\n
    \   - name: record\n      http: {method: POST, url: \"http://records.invalid/\",
    json: \"${object.spec.size}\", key: once, save: response.json.id}\n  related:
    {shared: {apiVersion: v1, kind: ConfigMap, name: shared}}\n  status: {record:
    \"${actions.record}\"}\n  finalizer:\n    actions:\n      - name: unrecord\n        http:
    {method: DELETE, url: \"http://records.invalid/${actions.record}\"}\n"
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-02T14:26:14Z"
  labels:
    windvane.dev/rules: fixture2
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
    time: "2027-01-02T14:26:14Z"
  name: rules
  namespace: fixture2
  uid: 18731127-c6e8-4dd0-b51a-57efd1476909
---
apiVersion: v1
data:
  user: a
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/revert-be3ae8cbc38f9302: v1 OykFLTbVt7OJMCLC3hlpbawz {"instance":"fixture2","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture2","name":"a","uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2"},"fields":[{"path":["data","user"],"was":"nobody","set":"a"}],"on":"ConfigMap/fixture2/shared","uid":"341d0bb9-ace5-436c-afd5-7836a93d48c2","serial":1798900001048}
  creationTimestamp: "2027-01-02T14:26:14Z"
  labels:
    windvane.dev/patched-b3d62fb4c0780d2c: "true"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:user: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/revert-be3ae8cbc38f9302: {}
        f:labels:
          .: {}
          f:windvane.dev/patched-b3d62fb4c0780d2c: {}
    manager: windvane:fixture2:site
    operation: Update
    time: "2027-01-02T14:26:41Z"
  name: shared
  namespace: fixture2
  uid: 341d0bb9-ace5-436c-afd5-7836a93d48c2
---
apiVersion: v1
data:
  a: b
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 gaB8xLMcI29jVUnf6WJx5LV6 {"instance":"fixture2","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"fixture2","name":"shared","uid":"341d0bb9-ace5-436c-afd5-7836a93d48c2"},"action":"taken","reclaim":"delete","owned":true,"manifest":"ktKoC-irZZkAq-tnYRjrJ_CI","managers":"O95QtfJ2NDOj9muyOCLMXWn1"}
  creationTimestamp: "2027-01-02T14:26:40Z"
  labels:
    windvane.dev/instance: fixture2
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:a: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/mark: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"341d0bb9-ace5-436c-afd5-7836a93d48c2"}: {}
    manager: windvane/fixture2
    operation: Update
    time: "2027-01-02T14:26:40Z"
  name: taken
  namespace: fixture2
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: shared
    uid: 341d0bb9-ace5-436c-afd5-7836a93d48c2
  uid: a59913b8-7f23-4f36-8a1f-ecf6c446f6f8
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 9fFfAqadKsWQwxreIUh-0lNr {"instance":"fixture2","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"fixture2","name":"a","uid":"b7569ce3-b5c0-45d7-8f34-4110e3b20fd2"},"action":"copy","reclaim":"withParent","manifest":"-R6qpZnkfZIlbfWeV4YU3112"}
  creationTimestamp: "2027-01-02T14:26:41Z"
  labels:
    windvane.dev/instance: fixture2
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
    manager: windvane/fixture2
    operation: Update
    time: "2027-01-02T14:26:41Z"
  name: copy-a
  namespace: fixture2-far
  uid: 71ec0523-2839-4757-aa27-bc90634aa506
---
apiVersion: v1
data:
  value: Z1p1bVZRblc=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 uLeLJjdgu_0fvydPs5BRxMB6 {"instance":"fixture2","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"fixture2","name":"shared","uid":"341d0bb9-ace5-436c-afd5-7836a93d48c2"},"action":"key","reclaim":"delete","uid":"4e0afd59-4ab9-4f42-8bd7-e504624b8c69"}
  creationTimestamp: "2027-01-02T14:26:40Z"
  labels:
    windvane.dev/instance: fixture2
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
      f:type: {}
    manager: windvane/fixture2
    operation: Update
    time: "2027-01-02T14:26:40Z"
  name: key-x
  namespace: fixture2-far
  uid: 4e0afd59-4ab9-4f42-8bd7-e504624b8c69
type: Opaque
---
apiVersion: v1
data:
  value: eFpLalFFSzY=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 KojbxFHvDyluZq0XLzKiC1pE {"instance":"fixture2","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"fixture2","name":"shared","uid":"341d0bb9-ace5-436c-afd5-7836a93d48c2"},"action":"key","reclaim":"delete","uid":"17e96536-1d39-4e1f-857d-e76d9c1de955"}
  creationTimestamp: "2027-01-02T14:26:40Z"
  labels:
    windvane.dev/instance: fixture2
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
      f:type: {}
    manager: windvane/fixture2
    operation: Update
    time: "2027-01-02T14:26:40Z"
  name: key-y
  namespace: fixture2-far
  uid: 17e96536-1d39-4e1f-857d-e76d9c1de955
type: Opaque
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    windvane.dev/checkpoint: v1 d3486d08-43a9-4d1c-82bd-76a99d2a581e 0 {"keys":{"events":{"ConfigMap/fixture2":{"version":"286","time":1798900001773}},"ticks":{"rhythm":"24h0m0s","since":1798900000756,"time":1798900001773}}}
  creationTimestamp: "2027-01-02T14:26:40Z"
  labels:
    app.kubernetes.io/managed-by: windvane
  managedFields:
  - apiVersion: coordination.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/checkpoint: {}
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
    manager: windvane
    operation: Update
    time: "2027-01-02T14:26:41Z"
  name: windvane.fixture2
  namespace: fixture2
  uid: d3486d08-43a9-4d1c-82bd-76a99d2a581e
spec: {}
