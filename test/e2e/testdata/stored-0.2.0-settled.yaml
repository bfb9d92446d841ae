# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/6pWykvMTVWyUipKzUlNLE5V0lHKTaxwSc1JLUktVrIy1lFKzs9Ly0z3TSwoVrJSSrQ0tDAxSjaxMEk1MEo0T1Wq5QIEAAD//wdhOQZCAAAA
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: release
    windvane.dev/status-of: instance
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:binaryData:
        f:status.json.gz: {}
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/status: {}
          f:windvane.dev/status-of: {}
    manager: windvane-status
    operation: Apply
    time: "2027-01-04T05:38:02Z"
  name: windvane-status.release
  namespace: release
  uid: 4e151023-102d-4e18-9abe-e45c757da132
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/+xWS4/jRBC+8ytapTmAZGdsx9kkjTgghOAAAs0iDks41NgVu3ftbqu77OwQ5b+j9iNjzwMhJG7jU1xdj+/7uqqcM2isCSRg00AAxqpCaZBg7j9Sxg4CcKa1mfewbUW3lipCR7eDe2FMfkedcsr4IEsR3m/W6Tba7ePx+L3SfXQSJdswisMo/S3ayPVORutVFG3WyW777gMEYE1VmZZBnkHlIMHlHX1M6qJoIYAMda5y5B5GttvQNjmm8bvcF3GMlin/ll8skq6SKPX5mxKdD/8VW0d5H0cNyGj44UD+cQbGT+RAAunum5w6H+W9QUKNusUKLsGjE5ckLDmGy59jjh/RlR7gJl3v091ms4/XOOX4B3zJ7kMPx3gUcXCVXiYB1KajvLdWqlYMMr4EUKHju0mueLvfR2kc7dIkSgOws9t4LlQvoA9VuvilZQigJuew6HUdI8UiTignBgICj0xWeKYiFuYoEvHlKNRXXws2ojDC6EDYVktxUjrvUJMYr1U01tSGSYxtNqOYlarKLWmQmwCaCjMaLgMb9TvZkUvnCXxS2nfGd0YfVfEz+kS+eV2DQ38OrdnfB9Nnn/78RAQ5y/oIcpVTd9vFWDUlxgfty0hx11Z00DUx5sgoD1oIX0x6BtNLX1mKsfBBu4ay3hMzVka7/rcQ4ZP30dY01cPM4p85ui5enl1hzJ9u8r45O2JWunCr0XZZ+g6srtotDxc0589A+eY8XNhq8lt5+yW8OSumelFoCMj6MpP9aOz3mJVSjFm8TKu/jCY3eQxRM9NzeV6T5lVeL3Ka4NW10cviS5sr0VIuBduWJkSZJWT6nyC9JvGJqszUtMT6xGi078IJ6jhxY41+MV3rhcMsSzHss0cYjirK2FgpxpH2R95zIj91l38/IWfleDLXgMnxij5j3VR0OwkyiPED5gXxYHlpcsIwPOh/PZs/qXuL9uHJeKLWhnE+aIskmWkewqOnOJtgOSN2nd4O7ZThOl9cWqKD9h+qxUfubaO8bZS3jfK2Uf7DRjmZg4ZLACermNx7yiz5/yxe9csXfwcAAP//n8NN4JgLAAA=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/rollout: release
    windvane.dev/status: release
    windvane.dev/status-of: rule
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:binaryData:
        f:status.json.gz: {}
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/rollout: {}
          f:windvane.dev/status: {}
          f:windvane.dev/status-of: {}
    manager: windvane-status
    operation: Apply
    time: "2027-01-04T05:38:04Z"
  name: windvane-status.release.app
  namespace: release
  uid: 7990260f-be45-4f52-b423-1c930514a822
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/+RTPY/bOhDs369YLA54DSVL/jjLfOVDgDRpLkGKRCnW0tpmjiIFktLdRdB/DyjZjq84IFWatDu7szM75ICGGkaJ+04/okDr1FEZlFhZc1DHhlqPAr3tXMW31UXsT1yn2S8aUgYFHq2tH7hXXtlI4Fb3m6zYZ/fVfbE5wx+VmWiW2XKbZHmSrT9lG7kqZJalu902Xy6zoviCAt0NT17Qfrtf7bfFrohaAoXI8Z51jQIb9p6OsRBOysNlEJ5sp2uoWXNgAY5bTRWDdXBQhrT6wbAGu//OVfACfFedgDz8P9n7QC041kyeF5oCJ7l4C1m+iazeRNYCyNSQJA09J7NAD8rD6j8IFlxnQAUBngOEE0M88b8eyBgbKEzOlKl7MpzW3C+obZ3teZq8PZSIVl1n5LUdLq2XpGfzKHOB1Unp2rFBuRY4Xcqj/Dogteozu3MQfY4CH5WpUeLVGorpAfmWpmDPRnH8JvCgnA8PnfEoh5sBmW93u2ydZ0U+Cgz8HKaG1zFLTJKkNL/2y9e2+5x0e6K8NFGQhIdOc2kaDlRTIFkagChLTmZL41uupuITheokYbgl7nMBM8tVpICrKXkJL0aiuQrWzawC+Fn5oMxRwoG05zEuoCpm5KdlAMlZRWXbl7kCcLDuHUURmzTdXIrUtvrld3RdLcIwU5d4N8xRphcsjciY3A0qcDOWOI5l/J+vP+TfcOE8Tdd/7sLj+M/PAAAA//+oTyhITgUAAA==
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:01Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/rollout: release
    windvane.dev/status: release
    windvane.dev/status-of: rule
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:binaryData:
        f:status.json.gz: {}
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/rollout: {}
          f:windvane.dev/status: {}
          f:windvane.dev/status-of: {}
    manager: windvane-status
    operation: Apply
    time: "2027-01-04T05:38:02Z"
  name: windvane-status.release.bulk
  namespace: release
  uid: d045ebd9-5b82-4c1d-8f3b-832d7b1700f4
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/6RSTY/kNBC98ytKpT3MSE5P0j3D9poji8RhuewiDkzPoTquTkwndmS7MzRR/juyk0xmgUWLOObF9arex4CGWkaJZ756FGidrrRBiaU1J1211EXU24sr+TV6d+Zr5i4N+7uWtEGBlbXqI/faaxvn3ben7fFdqfa8OxXz70/aJJZtvn2b5UWW3/+cP8jdXub5Jt/ePzzsd/viVxTovszjA4XI8SM3CgW27D1VESAoazIVgz2B44YCq02jfYCb79PRP1EH6VsbiJp9RyXHl0yeb+HZXhoFihsOLMBx18Tf1sFJG2r0HwwF2ONvXAYBn7h0HJbZ7EQu2XH9Di5GWQg1z7eISFBZoJpJwbMOtYRnbVRPhoG6ztmeYXE+kXuUhcCy1o1ybFDuBNbcqPfpLo9yQKUr9gEl7vJ3RfHw9qhotzsej9GN0l5MmBjo4qMr/90JFKkSHuUjfkkoPgmkMmhr0klnvqLMR4EdOTZRw+OA1Olf2M0p9jG6szYKJb4csWyK66dT45YZRYm+JscKx6fIHOP4n8Sj+JfhSeo/T0bhOD4JDPx7SIo/b6XELMsOZuVeU94o7u/6gpqupuJg4jIJHy8NH0zLgRQFkgcDKQeZqnAwvuMygc8UylrC8Jq4LwRMLC9yxZqiXLISM+Pk4RjZpm5/0K0OEvKIcM/uKmF7X8evuSoShliOr10rU5XGtGGuRLodIFtFTQDAybofKEoqbdvSB+3DzeuCbqIdm2jC7TJROqbAcvkE+PyoFZ+Om1Jc0RePYfi7RzHWRcQhljh7M+jA7XjAcaXwwWlTvZ9Iemou6fWbwZFRtr3Z367PF8WBzmwWBlK2i262ZKhi5yU81ty0Ty8rqOua69fY/Rcx855RwAyShOMURG3t2UsYpsiVhMehsZWEyhoe42Ycx2/+DAAA//9ly9TY+wUAAA==
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: release
    windvane.dev/status-of: rule
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:binaryData:
        f:status.json.gz: {}
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/status: {}
          f:windvane.dev/status-of: {}
    manager: windvane-status
    operation: Apply
    time: "2027-01-04T05:38:00Z"
  name: windvane-status.release.keys
  namespace: release
  uid: 5142f60c-6329-4aa1-9212-8469e1f88437
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/3yQMU/DMBCFd37GzU7ilJa2XhmYWApiADFcnEs4cM+R7QQE6n9HSUtVEDA+W+/z9/wBglsCA4EcYaQsEW4L8YkiKPCBWxYwkEhQ0ngUfR/sVOgdFb+2Wu/rDQ0c2Y/dYHVTlbZqkKr54fqGZYLM9GyZ6TLT81u9MOdLs1jnK73WF0s9X92DgvA3JyZMI2PTi7C0o271TDZFMKUC+8SuDiRTaFjQ8TuFCObhOHnyzU8nfIX8laUeUCivaSj247MjBBRgx3cUDmKJYsrpDbedo2IoQcELSw0GrrBuKYGaHowd2p8fDbtHBZ1DS3uxb9hT0qWXhttr7P6H7c4+AwAA///48DtF0AEAAA==
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: release
    windvane.dev/status-of: rule
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:binaryData:
        f:status.json.gz: {}
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/status: {}
          f:windvane.dev/status-of: {}
    manager: windvane-status
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  name: windvane-status.release.release-team-notes-8c50104d5d1eb959
  namespace: release
  uid: 5f053608-c327-46a3-b9c4-feefcbe57bc6
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/6RVzW7jNhC+9ymIwR5agJatZBM3vHZza9FFErRAqx5mxbHNjUQSJKWsV/C7FxQly/JuftAa8EFD8pvvhyN1oLEmEOBVIOBgnNoqDQJKozdqW6P1wMGbxpV0Wl26piK/rFFp4LA1Rt5Rq7wy8azLV1fXuMkv1xf55bB8r3SPcLG6WC9W+WL1/mF1JS7X4uomW69v3l9c59c3fwEH9zyODxgixl2jtdLbSPfTZyqDB5FzKHeqko40iEsOG6WxUl/JeRB/z0RmjipCT9mT0rJFTZmkdnncDxzQqj/IDRwC+ZDRF6xtRcs2Bw6PSksQ8KeSWwrAe2xvsVc3YMPhHw62wpJS+xniKcgvvZ+/oX0Oh//3w4sNupcB7ql0z0v4H62Bg8VQ7kiCCK6haEegLzGo7ixVAYvFotBTJ8FmwbQ5VnaHeaFja8HumooKXVNAiQFFoRmLBASL2RbaWyr74lPsL1h3CnyWJWcJMiXJ2VGIYIOOQ0QqjZYqKKN9D8zYgnVhb0mwO0K55yxey8YLVsC7zpFvqpCZx0MBnDlCHxufrKRSv1qT97il2fJQOxTQ945/LOfNk9w0ianGGFpb7cX4FJ8n1W0+1ZPgY3rTwtFQ1iX8Ypj1xbsuDVk2bsnihpFg+g0nvfo6qBmOxDSyWJ22T/ztfgRwVFao6ph82H1ERzrMhc1jnJI7CuHnAuY5xlHgbBJm9y/IOiNq0fsn4+TI6JH2gm2U80eOpSMM9Gb309S9aP3Y803m++CU3n5ICC1WzXijUEtT//jzT9+a/8k4Z55GiIBuS6E3CwPJzO/QkZzCackFweIcjzU7DNdAu/HkZrm/5qmj8sTRXQhWsK6msDNSsI+/3z9w1rgqQvZry2U64DOlW6yUXMbx+Xwcre/cNp5yMrokzjy2fVNvjfaUxYOZkj2nQXO8vL3qt1y14X3T70/KxjdAl3gmVsPcZqk2hnD80Az3ZT7dk0WNnpv0jU0fbn+9fbh9zajv04DD4Yd/AwAA///mRWGx+gcAAA==
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: release
    windvane.dev/status-of: rule
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:binaryData:
        f:status.json.gz: {}
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/status: {}
          f:windvane.dev/status-of: {}
    manager: windvane-status
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  name: windvane-status.release.site
  namespace: release
  uid: fc0aa703-0206-42c0-83aa-1e4a930adebc
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-8e785c40ad28dd27: v1 JFvvynnFMXeA4QOD6XCb8cop {"instance":"release","uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0"}
    windvane.dev/receipts-e25f94b91a525448: v1 AO4KVOb5Tk8u91dTCiu4pl9p {"instance":"release","rule":"site","uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0","on":"Widget.test.example/release/a","id":"Ww2dNKZYyW0t","serial":1799041079968,"requests":{"record":[{"digest":"DLIuVmM2vj1mSdFuQ8aluWJ_","saved":9007199254740993}]}}
  creationTimestamp: "2027-01-04T05:37:59Z"
  finalizers:
  - site.release.windvane.dev/finalizer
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
    time: "2027-01-04T05:37:59Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
        f:record: {}
    manager: windvane/release/site
    operation: Update
    subresource: status
    time: "2027-01-04T05:37:59Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-8e785c40ad28dd27: {}
          f:windvane.dev/receipts-e25f94b91a525448: {}
        f:finalizers:
          .: {}
          v:"site.release.windvane.dev/finalizer": {}
    manager: windvane:release:site
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: a
  namespace: release
  uid: abe4de7e-672b-469b-8eab-11371bf8c7c0
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:37:59Z"
    message: ""
    observedGeneration: 1
    reason: Reconciled
    status: "True"
    type: Ready
  record: 9007199254740993
---
apiVersion: test.example/v1
kind: Gadget
metadata:
  annotations:
    windvane.dev/receipts-26ff7c4bcde0aae7: v1 3X1sf_iFzQDEh9iXWAUu7igW {"instance":"release","rule":"app","uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9","on":"Gadget.test.example/release/dev","id":"AVJvX2oAi1_U","serial":1799041079784,"made":[{"id":"1489702255869a19","action":"welcome","apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"dev-welcome","outcome":"ready"}]}
    windvane.dev/rollout-507fa96585b434a2: v1 I9-vwc04nOq8rMQ9i38KmxW4 {"rollout":"sdvej2mggu","stable":"r2235384687ee","serial":1799041084204,"children":["1c2923de","3bb6f273","ac573b65"]}
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 1
  labels:
    env: dev
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:env: {}
      f:spec:
        .: {}
        f:zones: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/receipts-26ff7c4bcde0aae7: {}
          f:windvane.dev/rollout-507fa96585b434a2: {}
    manager: windvane:release:app
    operation: Update
    time: "2027-01-04T05:38:04Z"
  name: dev
  namespace: release
  uid: 1d30abce-a34b-4b51-8fd6-d29559e79ff9
spec:
  zones:
  - east
  - west
---
apiVersion: test.example/v1
kind: Gadget
metadata:
  annotations:
    windvane.dev/receipts-26ff7c4bcde0aae7: v1 PWtTfkROlZxeBsj5L2qop4oM {"instance":"release","rule":"app","uid":"a2644c47-f169-4ce8-a44e-07e7d762994c","on":"Gadget.test.example/release/prod","id":"toKvAIygD_Ll","serial":1799041079783,"made":[{"id":"a9d1e9c53ca18e88","action":"welcome","apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"prod-welcome","outcome":"ready"}]}
    windvane.dev/rollout-507fa96585b434a2: v1 A1iqLYs9nxPoDhmiYTNBrhXg {"rollout":"pulmq7h6j7","stable":"r65ce623312d5","serial":1799041082594,"children":["ead4ea65","dc5a2bc9","f584e690"]}
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 1
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:zones: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/receipts-26ff7c4bcde0aae7: {}
          f:windvane.dev/rollout-507fa96585b434a2: {}
    manager: windvane:release:app
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: prod
  namespace: release
  uid: a2644c47-f169-4ce8-a44e-07e7d762994c
spec:
  zones:
  - east
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 1
  managedFields:
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:children: {}
        f:conditions: {}
        f:failing: {}
        f:instance: {}
        f:message: {}
        f:objects: {}
        f:observedGeneration: {}
        f:revision: {}
        f:runningRevision: {}
        f:stalled: {}
        f:state: {}
        f:waiting: {}
    manager: windvane/release
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:04Z"
  name: app
  namespace: release
  uid: 580afda9-2a62-4c7f-9aaa-e1cff4ba111f
spec:
  actions:
  - actions:
    - apply:
        apiVersion: v1
        data:
          version: ${settings.version}
        kind: ConfigMap
        metadata:
          name: ${object.metadata.name}-${item}
      name: config
    forEach: object.spec.zones
    name: zones
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: common
    name: common
    shared: true
  - create:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}-welcome
    name: welcome
    once: true
  rollout:
    steps:
    - pause: manual
      selector: env=dev
  use:
  - settings
  watch:
    apiVersion: test.example/v1
    kind: Gadget
    namespace: release
status:
  children: 5
  conditions:
  - lastTransitionTime: "2027-01-04T05:38:04Z"
    message: 'revision rc85e72f416d1 is paused after step 1 of 2 (env=dev); to go
      on, run: windvane rollout promote app'
    observedGeneration: 1
    reason: RollingOut
    status: "False"
    type: Ready
  - lastTransitionTime: "2027-01-04T05:38:04Z"
    message: 'revision rc85e72f416d1 is paused after step 1 of 2 (env=dev); to go
      on, run: windvane rollout promote app'
    observedGeneration: 1
    reason: RollingOut
    status: "True"
    type: Reconciling
  failing: 0
  instance: release/release
  message: 'revision rc85e72f416d1 is paused after step 1 of 2 (env=dev); to go on,
    run: windvane rollout promote app'
  objects: 2
  observedGeneration: 1
  revision: rc85e72f416d1
  runningRevision: re0ab53470891
  stalled: 0
  state: RollingOut
  waiting: 0
---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 3
  managedFields:
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:04Z"
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions: {}
        f:instance: {}
        f:observedGeneration: {}
        f:state: {}
    manager: windvane/release
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:04Z"
  name: settings
  namespace: release
  uid: 99499341-5084-46f9-b229-cf3e447447ad
spec:
  vars:
    version: three
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:37:59Z"
    message: ""
    observedGeneration: 3
    reason: Valid
    status: "True"
    type: Ready
  instance: release/release
  observedGeneration: 3
  state: Valid
---
apiVersion: v1
data:
  value: dXc5SHBSanQ=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 lnnuDDhVqq1w81EuO1nmEnXP {"instance":"release","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"release","name":"a","uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0"},"action":"password","reclaim":"delete","owned":true,"key":"b_sI_KiBKornN05ep5YZDIts"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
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
          k:{"uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0"}: {}
      f:type: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: password-a
  namespace: release
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: abe4de7e-672b-469b-8eab-11371bf8c7c0
  uid: 7a279566-d2b9-4fd5-827f-72b0051d6596
type: Opaque
---
apiVersion: v1
data:
  format: MQ==
  id: N2RkM2RvajJhZzU0bmJpYjdremk2enp4a2w=
  key: iBOPObozNbcKBOPXUs1DPpM6KNEMfZksvMQ225mXsdc=
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: release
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
    time: "2027-01-04T05:38:02Z"
  name: windvane.release
  namespace: release
  uid: a3bbf8f1-4f1a-4b56-a39e-afc6226d5837
type: windvane.dev/ledger
---
apiVersion: v1
data:
  candidate: H4sIAAAAAAAA/7RTsa7UMBDs/RVbXJs8XWuJCiEaaCjo9zlzF4NjW/Ymx3G6f0chzl0MRKJ5rpLxeHdmtcPRfkXKNnhNF+u7iT3aDtPLdGQXez6q79Z3mr6MDmqAcMfCWhF5HqCJYyzfObKBpgQHzlA5wsw0NmKDz/MnUVP/FihGd30C89mKmo7V1dp+e6aVe7hliFh/zm3B7hV1sfI++JM9f+ZY3W29bc/i83ALr99gpF1p7Yzfm8PNCoZtl4Vvfvco8CmkD2x6TaXGPJv2Z/DIavvmifw1lJ2B7Pn5l5dV1zAEr3ah3HNCp0nSiCLFJLDgDbTszfQCZ8KASmSNBT+vWtGYgnNhlKV+FsTHdjUUeczQNLAf2T0EZDgYCUkT/PSuw6SIZl4xvO6QIrqwmH7Bt7YFWVr84CE6vJQZLP4/cneGqFX4H6Fomkb9b+A+2dfE6Vpljr0PwpsEVQVMiNfmNNt6plI/3ayJnDiV14/cSJ8A9SsAAP//DI/Z+QsEAAA=
  entry: eyJuYW1lIjoiYXBwIiwib3JpZ2luIjoib2JqZWN0cyIsInNvdXJjZSI6InJ1bGUvcmVsZWFzZS9hcHAiLCJnb29kUmV2aXNpb24iOiJyZTBhYjUzNDcwODkxIiwiZ29vZFNpbmNlIjoiMjAyNy0wMS0wNFQwNTozODowMy4wMDUzMjg3NloiLCJyb2xsb3V0Ijp7ImlkIjoic2R2ZWoybWdndSIsImNhbmRpZGF0ZSI6InJjODVlNzJmNDE2ZDEiLCJzdGFydGVkQXQiOiIyMDI3LTAxLTA0VDA1OjM4OjA0LjIwNFoiLCJwaGFzZSI6IlBhdXNlZCIsInN0ZXAiOjAsInN0ZXBzIjpbeyJ0YWtlcyI6ImVudj1kZXYiLCJwYXVzZSI6Im1hbnVhbCJ9LHsidGFrZXMiOiJ0aGUgcmVzdCJ9XSwic3RlcHNIYXNoIjoicjU0Mzk0ODU1OTEzYSIsInBhdXNlZEF0IjoiMjAyNy0wMS0wNFQwNTozODowNC4yMjhaIiwic3RvcHMiOjEsIm9iamVjdHMiOjIsIm1vdmVkIjoxLCJsaW1pdCI6MX0sImxhc3RSb2xsb3V0IjoxNzk5MDQxMDg0MjA0LCJyZXZpc2lvbiI6InJjODVlNzJmNDE2ZDEiLCJzdGF0ZSI6IlJvbGxpbmdPdXQiLCJtZXNzYWdlIjoicmV2aXNpb24gcmM4NWU3MmY0MTZkMSBpcyBwYXVzZWQgYWZ0ZXIgc3RlcCAxIG9mIDIgKGVudj1kZXYpOyB0byBnbyBvbiwgcnVuOiB3aW5kdmFuZSByb2xsb3V0IHByb21vdGUgYXBwIiwib2JqZWN0cyI6MiwiY2hpbGRyZW4iOjUsInBsYWNlcyI6W3siYXBpVmVyc2lvbiI6InYxIiwia2luZCI6IkNvbmZpZ01hcCIsIm5hbWVzcGFjZSI6InJlbGVhc2UifV19
  format: Mg==
  text: H4sIAAAAAAAA/7RTPa8TMRDs/Su2SHv3lNYSFUI00FDQ7/NtEoO/ZO85hCj/HZnz5WzgJJrn6m483p1Z7WDQXykm7Z2Eq3ZTRkfjRPklH9GECx7Fd+0mCV9mQ8IS44SMUgA4tCQBQ6jfKaAiCZEMYSKRAqlCQ8Xau1Q+AYb+t0IhmNsGlNOKysfuam3fnrxyD/dEzNqd01ixR0ddrLz37qTPnzF0d6239iw+D3f/+o0UjyttLPhjONw1k227LHz1u0eFTz5+QHWRUGuU2Yw/vaMk2jcb8tdQdgay5+dfXlZd1nondqF0wUiTBI4zVSkqEjK9gZa9mV7JKG+pE9lj3pVVqxqjN8bPvNRPTOG5XQMEnBNJsOhmNE8BiQwp9lECufxuoiwACq8aXndIAFyR1WXBW9tMiUf6gTYYeqkzWPx/xOlMLFbhf4RiGAbxv4H7pF8jxluXOXTOMzYJ6gooH27DqdjaUik3N2siM8b6+pkbvnrxKwAA//8N1RWwCQQAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: release
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:candidate: {}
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
    time: "2027-01-04T05:38:04Z"
  name: windvane.release.app
  namespace: release
  uid: a5f1e043-4a67-4ab6-ab00-bc5a17d08476
type: windvane.dev/ledger
---
apiVersion: v1
data:
  history: H4sIAAAAAAAA/7RTwY7TMBD9FcvaY5NNu1u6tcQJIS5wQYgDhMPUmbYGZ2zZ03RL1X9HaeJuUrYSF3yK30xm3nvy+36UARsTjSOpZFiuYPFU4PLpsVrKiYyGNEolZ8VskRXTrHj8UszVw0LNl/liMSseZm/ms29yItfAbV9Ab0FjJSeS8ZmlkuDNVwzteCX2hqoGCPMKm/tmCtZvYVrSL0OVEp93FkuqkaECBlWSEAQ1KgHep0v0oFGJgBYhYknRoz53gmbjKJ6/hciu7j3mvT0MkPYM2TXTce1CY3ia1H13jMhsaBPzHjuNeztV7xytzeYT+HFxJHN4Osl3R7f6iZrz1Je3+Cm7OxrGerSo+0Gf1yR87cJ70Fsl+imtTflvRxhTR/fXAPrbnlvW3NT1qqZEr64djZePsbiFgJUSHHaYGOmAwPifKN2yeI9WuxrHXK9AR+0rTFSDs9btuN8RGf3Lu8uEh11EJWqgHdgXGhEtanZBCaTmbYVNW2o7k/j0utr7Hlhv+8rQA8bIOT5D7S3eJ0M6Mz5AtUHukNeSk2VZSf+czY9mFSAcruIJRI5hGLTREO38IVu3EgcJVgNhl/Q2ENKES74cYUny9ONPAAAA//9INnKHoAQAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:03Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: release
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:history: {}
      f:metadata:
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/ledger: {}
      f:type: {}
    manager: windvane
    operation: Update
    time: "2027-01-04T05:38:03Z"
  name: windvane.release.app.history
  namespace: release
  uid: 819b4d94-67cf-4538-87df-21bee8961448
type: windvane.dev/history
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoiYnVsayIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvYnVsay1ydWxlcy9tYWluIiwiZ29vZFJldmlzaW9uIjoicjM2NTA4YjA2YzY4NSIsImdvb2RTaW5jZSI6IjIwMjctMDEtMDRUMDU6Mzg6MDAuOTk3MTIyMDg4WiIsInJldmlzaW9uIjoicjE4YWI3YjNiNzg5OCIsInN0YXRlIjoiSGVsZCIsIm1lc3NhZ2UiOiJ0aGlzIHJldmlzaW9uIHdvdWxkIGRlbGV0ZSwgcmVwbGFjZSBvciBmaW5hbGl6ZSA0IG9iamVjdHMsIHN1Y2ggYXMgQ29uZmlnTWFwIHJlbGVhc2UvbGF0ZS0xLCBDb25maWdNYXAgcmVsZWFzZS9sYXRlLTIsIENvbmZpZ01hcCByZWxlYXNlL2xhdGUtMywgQ29uZmlnTWFwIHJlbGVhc2UvbGF0ZS00LCBhbmQgLS1tYXgtZGVsZXRlcyBpcyAzOyB0byBydW4gaXQsIHNldCB0aGUgcnVsZSdzIGFubm90YXRpb24gd2luZHZhbmUuZGV2L2FwcHJvdmUgdG8gcjE4YWI3YjNiNzg5OCwgb3IgcnVuOiB3aW5kdmFuZSBhcHByb3ZlIGJ1bGsiLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6NCwicGxhY2VzIjpbeyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoicmVsZWFzZSJ9XSwiZmlyc3RSdW5zIjp7IkNvbmZpZ01hcCI6MTc5OTA0MTA4MX19
  format: MQ==
  held: H4sIAAAAAAAA/4yPMW/DIBBGd37FpyijofKQhbXq2KVD9ws+J9dgQIY4jSz+e+XYrTpmfZ94vNNaK0ryyWOWGCxuErqJApuOp5epJZ/O1KqLhM7i4+pZDVyoo0JWAYEGtjhe/UXlxG5BNyrubDH/d05tg9XwGkMvp3dKzeNtTuTYYmTPlLlBZs+uxHF1NuBvyUXCyaInn7kqgFyRGPLyFaC3AhfT/QGAPo5vtBQcjDlsjFLy92ea/m7DvIp3+zkev9gV8zuZZah6P0vhoe5qVT8BAAD//7BroR5CAQAA
  text: H4sIAAAAAAAA/4yPMW/DIBBGd37FpyijobLUibXq2KVD9ws+J9dgQIY4jSz+e0WcVh27vk883mmtFSX54DlLDBZXCcNCgc3Ay9PSk08n6tVZwmDxfvGsJi40UCGrgEATWxwu/qxyYtfQlYo7Wax/nUvfYTO8xDDK8Y1Sd3+bEzm2mNkzZe6Q2bMrcd6cHfhLcpFwtBjJZ64KIFckhty+AvSjwMV0uwNgjPMrtYLemOcHo5T87T9Nv7dh3cS7/RoPn+yK+ZlMG6rer1J4qrta1XcAAAD//2sBd2RCAQAA
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:01Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: release
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:entry: {}
        f:format: {}
        f:held: {}
        f:text: {}
      f:metadata:
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/ledger: {}
      f:type: {}
    manager: windvane
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: windvane.release.bulk
  namespace: release
  uid: cdf3e2c9-49ae-4bed-a0e3-e842d09b67b1
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoia2V5cyIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAva2V5LXJ1bGVzL21haW4iLCJnb29kUmV2aXNpb24iOiJyNmYyYjljZDhlM2YxIiwiZ29vZFNpbmNlIjoiMjAyNy0wMS0wNFQwNTozODowMC4wMjQ1NTgzODFaIiwicmV2aXNpb24iOiJyNmYyYjljZDhlM2YxIiwic3RhdGUiOiJIZWxkIiwibWVzc2FnZSI6ImEgY2hhbmdlIG9mIHJlbGF0ZWQubGlzdCAoQ29uZmlnTWFwIGxpc3QgaW4gbmFtZXNwYWNlIHJlbGVhc2UpIHdvdWxkIGRlbGV0ZSwgcmVwbGFjZSBvciBmaW5hbGl6ZSAxIG9iamVjdCwgU2VjcmV0IHJlbGVhc2UtZmFyL2tleS15OyB1bmRvIHRoZSBjaGFuZ2UsIG9yIGdvIGFoZWFkIHdpdGg6IHdpbmR2YW5lIGFwcHJvdmUga2V5cyIsIm9iamVjdHMiOjEsImNoaWxkcmVuIjozLCJoZWxkRGVsZXRlcyI6eyJkaWdlc3QiOiIzMDkxMTU3YmRhMzNiYmJkIiwiY291bnQiOjEsImNhdXNlIjoicmVsYXRlZC5saXN0IChDb25maWdNYXAgbGlzdCBpbiBuYW1lc3BhY2UgcmVsZWFzZSkiLCJuYW1lcyI6WyJTZWNyZXQgcmVsZWFzZS1mYXIva2V5LXkiXSwiYWN0aW9ucyI6eyJrZXkiOjB9LCJwYXJlbnRzIjpbeyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoicmVsZWFzZSIsIm5hbWUiOiJzaGFyZWQifV19LCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJyZWxlYXNlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiU2VjcmV0IiwibmFtZXNwYWNlIjoicmVsZWFzZS1mYXIifV19
  format: Mg==
  text: H4sIAAAAAAAA/4yRO+/bMAzEd30KIsiQALbbFB0Krm23dGmBLkEG1mJswXpBUhwYhr97ofjRx3/JKIL3492pLEtBXv3kEJWzCA9lZU+WK8n9u/5E2rd0Ep2yEuH7XbMwnEhSIhQAlgwjdDxEET3XefSgVLcI49/M/lTATPjs7E0138gXT230VDNCYM0UuVh4saXAchIAkjUnPiujEsJ7AcA9hwHhw8dWQJZRYokwahXTqzcR8vaU8VQn5WzMtgHKP2meb4CbC18ph6mdMXRWMR2Wk1VGVLmFKoc/LoI6MCXG5QXwr59tPNv6wXXgtA23WmF820x5o7C633U8lPtRJTbTbtr0MQVlmy8zoSd9z6v7MZCVzhw+HdfdNWaiju2iJul87s+QpYZDRLi0rM11pZP3enil3/9CLFemApYhIfx6Nt8610WEcf5giXAZtWsQGmd5uk7idwAAAP//2+HlmZYCAAA=
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: release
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
    time: "2027-01-04T05:38:00Z"
  name: windvane.release.keys
  namespace: release
  uid: 36151b5f-3c47-4c43-a7d5-42f767402320
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoicmVsZWFzZS10ZWFtL25vdGVzIiwib3JpZ2luIjoidGVuYW50cyIsInNvdXJjZSI6InJ1bGUvcmVsZWFzZS10ZWFtL25vdGVzIiwiZ29vZFJldmlzaW9uIjoicmMwZmIxY2JmYWViNCIsImdvb2RTaW5jZSI6IjIwMjctMDEtMDRUMDU6Mzc6NTkuODA5MDY3MDQ4WiIsInJldmlzaW9uIjoicmMwZmIxY2JmYWViNCIsInN0YXRlIjoiUnVubmluZyIsIm9iamVjdHMiOjEsImNoaWxkcmVuIjoxLCJmaW5hbGl6ZXJzIjpbeyJuYW1lIjoibm90ZXMucmVsZWFzZS10ZWFtLnJlbGVhc2Uud2luZHZhbmUuZGV2L3RlbmFudC1maW5hbGl6ZXIiLCJhcGlWZXJzaW9uIjoidGVzdC5leGFtcGxlL3YxIiwia2luZCI6IkdhZGdldCIsIm5hbWVzcGFjZSI6InJlbGVhc2UtdGVhbSJ9XSwicGxhY2VzIjpbeyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoicmVsZWFzZS10ZWFtIn1dfQ==
  format: MQ==
  text: H4sIAAAAAAAA/4yRMU/EMAyF9/wKD6y5063ZEAMLLAzsJnHvIlInStwc5cR/R1WbXisx4Kl+cp3v+WHy75SLj2zg6tlVZDo4qsd6wpAueFKfnp2BtyGQ6knQoaBRAIw9GeAoVJauJLRkIFMgLKSFsFclkZ2m0YqPXKZPAA2YUhjnZqotRD2tcnuqVW0zD7dCIp7P5bBoP+vYjPsUufPnV0yrvmVvdfeg/hA6zxj8N2UDt2l/oVy9pUdr48BiwFGHQxAFMBRqzhqYArii2Musbw0KFTnQF/Yp0HFxO0M/ozuTKK21+m8sL/4jYx53ySBzFNzce7fAxjTqLuZ9duYO3iKrmJf/17vHK6vfAAAA//80PcJHMQIAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: release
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
    time: "2027-01-04T05:38:00Z"
  name: windvane.release.release-team-notes-8c50104d5d1eb959
  namespace: release
  uid: d93a2a5c-ea86-4bb6-996b-c57501932fc5
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoic2l0ZSIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InIxMDU2YWYxMzcyMTMiLCJnb29kU2luY2UiOiIyMDI3LTAxLTA0VDA1OjM3OjU5Ljc3OTQyNjE2OVoiLCJyZXZpc2lvbiI6InIxMDU2YWYxMzcyMTMiLCJzdGF0ZSI6IlJ1bm5pbmciLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6MywiZmluYWxpemVycyI6W3sibmFtZSI6InNpdGUucmVsZWFzZS53aW5kdmFuZS5kZXYvZmluYWxpemVyIiwiYXBpVmVyc2lvbiI6InRlc3QuZXhhbXBsZS92MSIsImtpbmQiOiJXaWRnZXQiLCJuYW1lc3BhY2UiOiJyZWxlYXNlIn1dLCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJyZWxlYXNlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoicmVsZWFzZS1mYXIifSx7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJTZWNyZXQiLCJuYW1lc3BhY2UiOiJyZWxlYXNlIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoicmVsZWFzZSIsInBhdGNoZWQiOnRydWV9XSwiZmluYWxpemVkIjoiaHAwMjQ4WlAzczhPIn0=
  format: MQ==
  text: H4sIAAAAAAAA/4xUTW/bMAy9+1cQQQ8b4DjIbdB17W3DirbYzqzEJGptSRBpZ6nR/z7IUpK63brm5id+vPdIZrlcVhjsT4psvVOwt84M6KgxNKyGNbZhh+vq0Tqj4KZvqepI0KCgqgAcdqSArVDFgXSC9ih6p2B8WVOIpaHf2IWWVsO6hlzulzVbknqqwgE1KYjUEjI9VwDaO2PFesepLMASRjkEUnBDaA41sKD0rGBxMUbivpXGPz4vaoiEnJqe8Yykt46YcUsvHwv0vEg9KwDUs55ZofZuY7cTBIAhtAdVPtLnWeiwPsFZ4tcp8TuGE36yD8Zce5GLLy9Gf/9AOjHKEU16z7zyr6SxfcoKSnxyvkngMfbMOhxKciTdou3SeGV3jZGczNTM53Ue0Yl//Zr4fGDLDcYaToLC4d9y5hwDMu99NIXNIx0UbGzkIz0dCYU+6PYt6UjyjtXHbh8wmyVat73M6QO2fdkadMZ3n758fm32vY/R70u6YNySTO6gkGl4h5HMaRYDRVEgsacChXI0hW3PFF9O+H0LI+mzgTuRoGDsSHbeKLj+cXtXQx9bBYvpabXK4dxYN2BrzWpRw8PxYN5uVJ1H4p2mGhiHqR8H75ialNZYk9gUoWk7J6kfWajy5zHFT5KOFz1mihOjco5NhrLpG+uwtU8U81rMLvZsS+9mxryx5vLq29Xd1X/M+RuBPwEAAP//EPJstDIFAAA=
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: release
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
    time: "2027-01-04T05:38:00Z"
  name: windvane.release.site
  namespace: release
  uid: 8e6d017d-5fdf-4b06-8085-c7d6d2a358fb
type: windvane.dev/ledger
---
apiVersion: v1
data:
  main: |
    ---
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata:
      name: bulk
    spec:
      watch: {apiVersion: v1, kind: ConfigMap, namespace: release, selector: bulk, existing: false}
      actions:
        - name: copy
          forEach: 5..5
          apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${item}"}}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/rules: release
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
    time: "2027-01-04T05:38:02Z"
  name: bulk-rules
  namespace: release
  uid: 7ad37bef-9592-4af7-87c5-fcb091e90ae9
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 Nhx1JBm0uHLQMsFRI1iSSp6k {"instance":"release","rule":"app","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"release","name":"prod","uid":"a2644c47-f169-4ce8-a44e-07e7d762994c"},"action":"common","reclaim":"delete","shared":true,"manifest":"PXCpSwS3GyZlKun4Kcd24Teu"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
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
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: common
  namespace: release
  uid: 4fe13ef2-edce-4eb2-8419-d39ffd1468f2
---
apiVersion: v1
data:
  size: "1"
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 lQJ5_g27tZ0Ef8lHZG1WxTau {"instance":"release","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"release","name":"a","uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0"},"action":"config","reclaim":"delete","owned":true,"manifest":"aP6A4mo_xi32JX9he24uGJfJ"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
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
          k:{"uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: config-a
  namespace: release
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: a
    uid: abe4de7e-672b-469b-8eab-11371bf8c7c0
  uid: 35ada8a1-e7ed-4263-93ef-f85c67a3808c
---
apiVersion: v1
data:
  version: three
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 cF0hKLXV-WL4d6wTwAA-q8XG {"instance":"release","rule":"app","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"release","name":"dev","uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"},"action":"zones.config","item":"2b3d58ff3b2c4462","reclaim":"delete","owned":true,"manifest":"0X0rWFIuG01OwHWWMX-w8pr_"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:version: {}
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
        f:ownerReferences:
          k:{"uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"}: {}
    manager: windvane/release
    operation: Apply
    time: "2027-01-04T05:38:04Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data: {}
      f:metadata:
        f:annotations: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: dev-east
  namespace: release
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: dev
    uid: 1d30abce-a34b-4b51-8fd6-d29559e79ff9
  uid: 08799f7f-726a-40fa-bf54-252cf00e9767
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 bzrP524FWJcizTA1EFVRrih3 {"instance":"release","rule":"app","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"release","name":"dev","uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"},"action":"welcome","reclaim":"delete","owned":true}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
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
        f:ownerReferences:
          .: {}
          k:{"uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: dev-welcome
  namespace: release
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: dev
    uid: 1d30abce-a34b-4b51-8fd6-d29559e79ff9
  uid: 6a4755f6-f9f0-44a7-8658-3749f21b5ddd
---
apiVersion: v1
data:
  version: three
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 lGjg0MLdC9hRIv8vlCDNxcQv {"instance":"release","rule":"app","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"release","name":"dev","uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"},"action":"zones.config","item":"f9623fb6d6ab9335","reclaim":"delete","owned":true,"manifest":"ySfu6l1Jx9MzkwycictzmQ60"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:version: {}
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
        f:ownerReferences:
          k:{"uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"}: {}
    manager: windvane/release
    operation: Apply
    time: "2027-01-04T05:38:04Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data: {}
      f:metadata:
        f:annotations: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"1d30abce-a34b-4b51-8fd6-d29559e79ff9"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: dev-west
  namespace: release
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: dev
    uid: 1d30abce-a34b-4b51-8fd6-d29559e79ff9
  uid: 986d1a6a-e053-4138-9117-90998f77ae84
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    bulk: a
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:bulk: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  name: early
  namespace: release
  uid: 7835d89a-5c74-4025-a532-62c2d040bec8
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
      watch: {apiVersion: v1, kind: ConfigMap, namespace: release, name: shared}
      deleteLimit: 0
      every: 24h
      related: {list: {apiVersion: v1, kind: ConfigMap, name: list}}
      actions:
        - name: key
          forEach: commaList(related.list.data.keys)
          create:
            apiVersion: v1
            kind: Secret
            metadata: {namespace: release-far, name: "key-${item}"}
            stringData: {value: "${random(8)}"}
        - name: taken
          adopt: {managers: [helm]}
          apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}, data: {a: b}}
      hooks: {deleted: [{log: gone}]}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/rules: release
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
    time: "2027-01-04T05:38:00Z"
  name: key-rules
  namespace: release
  uid: 87d4d34d-0b44-413c-a231-9401bf7acab8
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    bulk: a
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:bulk: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:02Z"
  name: late
  namespace: release
  uid: 7c4d908c-b3fa-4f04-85c3-45a5da03aac1
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 Hb_Ur4V0IN8ez1pPjTXPhKVe {"instance":"release","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"late","uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"},"action":"copy","reclaim":"delete","owned":true,"manifest":"5Y-TELLnVoEEw2_NQ9hSOacq"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    windvane.dev/instance: release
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
        f:ownerReferences:
          .: {}
          k:{"uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: late-1
  namespace: release
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 7c4d908c-b3fa-4f04-85c3-45a5da03aac1
  uid: 6049bc77-fb46-4a61-a5c3-9163444a4cb0
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 YHNT9r9QQZ7_pDt8-sx7hv3j {"instance":"release","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"late","uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"},"action":"copy","reclaim":"delete","owned":true,"manifest":"z29nzs8fs-TM6EOFffSbQYVp"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    windvane.dev/instance: release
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
        f:ownerReferences:
          .: {}
          k:{"uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: late-2
  namespace: release
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 7c4d908c-b3fa-4f04-85c3-45a5da03aac1
  uid: c4c444b9-ce6e-47e5-94ae-3a9362213518
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 jjxM7S8d8xrZujO3_ycz0wAa {"instance":"release","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"late","uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"},"action":"copy","reclaim":"delete","owned":true,"manifest":"Fbrzc6iiJJG513wAoynzlmYa"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    windvane.dev/instance: release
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
        f:ownerReferences:
          .: {}
          k:{"uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: late-3
  namespace: release
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 7c4d908c-b3fa-4f04-85c3-45a5da03aac1
  uid: d6cff757-4a89-47d4-a25e-0867d7b4ec09
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 M8fCtybLUGCvsR7-b1krVfEb {"instance":"release","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"late","uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"},"action":"copy","reclaim":"delete","owned":true,"manifest":"qqjL87N7kzXgyiZhcvAPfWtH"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    windvane.dev/instance: release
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
        f:ownerReferences:
          .: {}
          k:{"uid":"7c4d908c-b3fa-4f04-85c3-45a5da03aac1"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: late-4
  namespace: release
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 7c4d908c-b3fa-4f04-85c3-45a5da03aac1
  uid: 4d68d392-daa2-4630-8427-cdccbcaba0be
---
apiVersion: v1
data:
  keys: x
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:keys: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:00Z"
  name: list
  namespace: release
  uid: 3e4029df-1f94-4adb-8604-0a36767628bd
---
apiVersion: v1
data:
  version: two
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 Tq79GdWF0i00s4mCiqpOPo-1 {"instance":"release","rule":"app","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"release","name":"prod","uid":"a2644c47-f169-4ce8-a44e-07e7d762994c"},"action":"zones.config","item":"2b3d58ff3b2c4462","reclaim":"delete","owned":true,"manifest":"yCV1zBujuILV1ka39FUicYM2"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:version: {}
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
        f:ownerReferences:
          k:{"uid":"a2644c47-f169-4ce8-a44e-07e7d762994c"}: {}
    manager: windvane/release
    operation: Apply
    time: "2027-01-04T05:38:02Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data: {}
      f:metadata:
        f:annotations: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"a2644c47-f169-4ce8-a44e-07e7d762994c"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: prod-east
  namespace: release
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: prod
    uid: a2644c47-f169-4ce8-a44e-07e7d762994c
  uid: 18e8c5f5-adeb-4c76-ae06-b497e6ccb0f5
---
apiVersion: v1
data:
  main: "---\napiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata:\n  name: site\nspec:\n
    \ watch: {apiVersion: test.example/v1, kind: Widget, namespace: release}\n  conditions:\n
    \   - {type: Ready, status: \"${result.ok}\", reason: \"${result.reason}\", message:
    \"${result.message}\"}\n  \n  actions:\n    - name: config\n      apply:\n        apiVersion:
    v1\n        kind: ConfigMap\n        metadata: {name: \"config-${object.metadata.name}\"}\n
    \       data: {size: \"${object.spec.size}\"}\n    - name: copy\n      reclaim:
    withParent\n      apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace:
    release-far, name: \"copy-${object.metadata.name}\"}}\n    - name: password\n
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
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/rules: release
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
    time: "2027-01-04T05:37:59Z"
  name: rules
  namespace: release
  uid: 9ea6ddf9-197e-426d-9538-e85418cbc3b9
---
apiVersion: v1
data:
  user: a
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/revert-44fd8bdf87f1f497: v1 vyC-ZhUQESHgtLYyu6wzOcnu {"instance":"release","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"release","name":"a","uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0"},"fields":[{"path":["data","user"],"was":"nobody","set":"a"}],"on":"ConfigMap/release/shared","uid":"67da8b76-af86-4fa6-9d7f-504399ae6131","serial":1799041079967}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/patched-a4d451ec23463726: "true"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:user: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/revert-44fd8bdf87f1f497: {}
        f:labels:
          .: {}
          f:windvane.dev/patched-a4d451ec23463726: {}
    manager: windvane:release:site
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: shared
  namespace: release
  uid: 67da8b76-af86-4fa6-9d7f-504399ae6131
---
apiVersion: v1
data:
  a: b
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 zKD7jkWLjqPtYdE-g0M7ExgO {"instance":"release","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"shared","uid":"67da8b76-af86-4fa6-9d7f-504399ae6131"},"action":"taken","reclaim":"delete","owned":true,"manifest":"j3D0b2zBOykfuZQeQXJf_L_u","managers":"O7fHgLTtblKHxPqmjYW5jPeN"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: release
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
          k:{"uid":"67da8b76-af86-4fa6-9d7f-504399ae6131"}: {}
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: taken
  namespace: release
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: shared
    uid: 67da8b76-af86-4fa6-9d7f-504399ae6131
  uid: 14424d27-e8af-4b31-98a1-54440c2f82f6
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    windvane.dev/checkpoint: v1 eb7f89be-9bbf-4e69-8677-a4bf8287e6a1 1 {"keys":{"events":{"ConfigMap/release":{"version":"369","time":1799041080030}},"ticks":{"rhythm":"24h0m0s","since":1799041080030,"time":1799041086733}}}
  creationTimestamp: "2027-01-04T05:37:59Z"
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
      f:spec:
        f:acquireTime: {}
        f:holderIdentity: {}
        f:leaseDurationSeconds: {}
        f:leaseTransitions: {}
        f:renewTime: {}
    manager: windvane
    operation: Update
    time: "2027-01-04T05:38:06Z"
  name: windvane.release
  namespace: release
  uid: eb7f89be-9bbf-4e69-8677-a4bf8287e6a1
spec:
  acquireTime: "2027-01-04T05:38:06.733817Z"
  holderIdentity: ""
  leaseDurationSeconds: 1
  leaseTransitions: 1
  renewTime: "2027-01-04T05:38:06.733817Z"
---
apiVersion: v1
data:
  value: TVVrM1NxSWc=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 vo59d5kyEOe7cwpolIN8GwuU {"instance":"release","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"shared","uid":"67da8b76-af86-4fa6-9d7f-504399ae6131"},"action":"key","reclaim":"delete","uid":"66628231-41dd-46b1-9da1-cb8fe2d0d9c6"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: release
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
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: key-x
  namespace: release-far
  uid: 66628231-41dd-46b1-9da1-cb8fe2d0d9c6
type: Opaque
---
apiVersion: v1
data:
  value: SDRBaUE0TzY=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 ZJak0Q_8klsrQJAc6SbuY24j {"instance":"release","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"release","name":"shared","uid":"67da8b76-af86-4fa6-9d7f-504399ae6131"},"action":"key","reclaim":"delete","uid":"2e3f0b72-11cf-417c-aa0b-74ab3cb5d571"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: release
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
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: key-y
  namespace: release-far
  uid: 2e3f0b72-11cf-417c-aa0b-74ab3cb5d571
type: Opaque
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 bmYWXv_dMV2q3FE-O9PBk80u {"instance":"release","rule":"site","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"release","name":"a","uid":"abe4de7e-672b-469b-8eab-11371bf8c7c0"},"action":"copy","reclaim":"withParent","manifest":"lRpSC9haJdPexvDfLoOPj1Vu"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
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
    manager: windvane/release
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: copy-a
  namespace: release-far
  uid: 404ee3c6-67b4-45bd-9cb2-32e375113bc1
---
apiVersion: test.example/v1
kind: Gadget
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  finalizers:
  - notes.release-team.release.windvane.dev/tenant-finalizer
  generation: 1
  name: a
  namespace: release-team
  uid: b44512bf-9bab-4da3-97c3-5c51eac5a7e6
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 1
  managedFields:
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:children: {}
        f:conditions: {}
        f:failing: {}
        f:instance: {}
        f:objects: {}
        f:observedGeneration: {}
        f:revision: {}
        f:runningRevision: {}
        f:stalled: {}
        f:state: {}
        f:waiting: {}
    manager: windvane/release
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:00Z"
  name: notes
  namespace: release-team
  uid: 360d5f90-6458-41b3-abeb-7866745e2a56
spec:
  actions:
  - apply:
      apiVersion: v1
      data:
        version: ${settings.version}
      kind: ConfigMap
      metadata:
        name: note
    name: note
  finalizer: {}
  serviceAccount: default
  use:
  - settings
  watch:
    apiVersion: test.example/v1
    kind: Gadget
status:
  children: 1
  conditions:
  - lastTransitionTime: "2027-01-04T05:37:59Z"
    message: ""
    observedGeneration: 1
    reason: Running
    status: "True"
    type: Ready
  failing: 0
  instance: release/release
  objects: 1
  observedGeneration: 1
  revision: rc0fb1cbfaeb4
  runningRevision: rc0fb1cbfaeb4
  stalled: 0
  state: Running
  waiting: 0
---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 1
  managedFields:
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  - apiVersion: windvane.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions: {}
        f:instance: {}
        f:observedGeneration: {}
        f:state: {}
    manager: windvane/release
    operation: Update
    subresource: status
    time: "2027-01-04T05:37:59Z"
  name: settings
  namespace: release-team
  uid: 7ea86f93-9e42-4918-81e1-0914802aae30
spec:
  vars:
    version: own
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:37:59Z"
    message: ""
    observedGeneration: 1
    reason: Valid
    status: "True"
    type: Ready
  instance: release/release
  observedGeneration: 1
  state: Valid
---
apiVersion: v1
data:
  version: own
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 kzPOI9hYydScYclZaGrDeGgv {"instance":"release","rule":"release-team/notes","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"release-team","name":"a","uid":"b44512bf-9bab-4da3-97c3-5c51eac5a7e6"},"action":"note","reclaim":"delete","owned":true,"manifest":"mkQCI5QTa8OwOzvgrA9jmj-Q"}
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/instance: release
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:version: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/mark: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"b44512bf-9bab-4da3-97c3-5c51eac5a7e6"}: {}
    manager: windvane/release@release-team
    operation: Update
    time: "2027-01-04T05:37:59Z"
  name: note
  namespace: release-team
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: a
    uid: b44512bf-9bab-4da3-97c3-5c51eac5a7e6
  uid: 6047eecf-0f49-48d7-ae22-3553cb7c4229
