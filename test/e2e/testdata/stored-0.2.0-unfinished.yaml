# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    windvane.dev/definition: unfinished 628edd6345a4c6bc
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 1
  managedFields:
  - apiVersion: apiextensions.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/definition: {}
      f:spec:
        f:group: {}
        f:names:
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:scope: {}
        f:versions: {}
    manager: windvane/unfinished
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  - apiVersion: apiextensions.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:acceptedNames:
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:conditions:
          k:{"type":"Established"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"NamesAccepted"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    manager: kube-apiserver
    operation: Update
    subresource: status
    time: "2027-01-04T05:37:59Z"
  name: sites.unfinished.e2e.example
  uid: 91d69014-6579-4b1b-a29f-92d34283da92
spec:
  conversion:
    strategy: None
  group: unfinished.e2e.example
  names:
    kind: Site
    listKind: SiteList
    plural: sites
    singular: site
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            default: {}
            properties:
              size:
                type: integer
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: Site
    listKind: SiteList
    plural: sites
    singular: site
  conditions:
  - lastTransitionTime: "2027-01-04T05:37:59Z"
    message: no conflicts found
    reason: NoConflicts
    status: "True"
    type: NamesAccepted
  - lastTransitionTime: "2027-01-04T05:37:59Z"
    message: the initial names have been accepted
    reason: InitialNamesAccepted
    status: "True"
    type: Established
  storedVersions:
  - v1
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/6pWykvMTVWyUirNS8vMyyzOSE1R0lHKTaxwSc1JLUktVrIy1lFKzs9Ly0z3TSwoVrJSSrE0TrNMMjI2szRPTE1MtFSq5QIEAAD//13jDHtFAAAA
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:14Z"
  name: windvane-status.unfinished
  namespace: unfinished
  uid: 218a7ec2-87b4-4efa-b411-57bc6913df67
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/+RTTW/bOBC9768YDALshZJFW45t7nGxwF56SYseWvUwkUY2G5oUSMpJKui/F5Rix7kEPfXS67zh4/sgB7R0ZFR435sHFOi83muLCmtnW70/UhdQYHC9r/l6ukj7me8Nh8WRtEWBe+eaOz7poF0i8Lu2Xu/kdrviRr7AH7WdaJbFcpMVMivKT8VarbZKyrwoy/XttrhdfkGB/oqnbUsq2uWmkO0maYkUE8f/bBoUeOQQaJ8G8aADnA/Co+tNAw0bjizAc2eoZnAeWm3J6B8MJbj771zHICD09QEowL+TvQ/UQW9bbXU4cLMwFDmT4h1w+R64eg8sBZBtIMuO9JTNYgPoAKt/IDrwvQUdBQSOEA8MKe6/A5C1LlKcXGrbnMhy3vBpQV3n3Ymnk9ehiWTb91Zd1uG8em59DgKVFFgftGk8W1SlwCm1gOrrgNTpz+xfSjmlRh+0bVDhxR2K6TGFjqaSX73i+E1gq32Id70NqIarM0pudruilMVOjgIjP8Vp4e3rUZhlWWVfJai3zk+STHcgWdmkScFdb7iyR47UUCRVWYCkTE1+Kxs6rqfhI8X6oGC4Jj5JATPLRaSAiy91VWEqxnAdnZ+JBfCTDlHbvYKWTOAx3UF1aipM9wFkL0Jq1z3PE4DW+f8o6ZB5Xp6H1HXm+VekXVzCMFNXeDPMheZnLE/ImN0MOvJxrHAcq/Rj336tPyTkdZ6vf1/I4/jXzwAAAP//+QtGbmMFAAA=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:11Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/rollout: unfinished
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: windvane-status.unfinished.bulk
  namespace: unfinished
  uid: 43f95e75-1789-40ca-80e9-fed2e7e8c153
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/8RWTW/jNhC991dMiR4pWXLidUqgWKBtemrRwkm7wK5yYKSxzYYiVZJSNmv4vxekPiypmyANtukhgPDGnHnvDTmTA1G8RMJIzqW0hBJtxE4oD2i1FbuSVx61ujY5jtFFOBCZWqJdlFwoQslO62KDjbBC+wxmvb49v1jlRbLCZRe+EirkWSbLdZSkUXJ+nazY2QVLknidfrtO3pxfvHlPKDGP57GOO59jUysl1M6Tvv0Tc2cJW1GS74UsDCrC0oSSLRfS/4adtd+18SffiWKHDmq1FUrYPRYLibwRasegVgZzbQoGP17+fHl9CU5Di9hYqIZLUQBX9h4NFrBKzuAKTSNyhN8Vb7iQ/FYioeSeCxfqpoGvlFiE761QXIpPaCxhH6bmxyc68b1QRcMVxgU2i+EMoYRX4g80nTEOrYvxIy8riYsmJZTcCVUM+ggN+W3Fg+Wn9OR4Q0kleY4ti0nScZ4fQrd/4dUTqeiB5LK2Dg1hxFb6Duc0/13GaMtNINh2QuUieDen+WLttDddauvCReM2ZPyJh0qU8Ny1NT5phTZuu08oKdFavsNZgIFwWELC4Ldfr65feF3s48/ifbD4C2s3uK1tAF5R/nmSwPe8gA3+VWPw/rVld6/8adn9BJhI/kJj4XHBy/9EcD96RoKvBmhQ3H7YD2c3E83dDIOtNtBO2LhExwvueOzzw9ffQdaXyMj/0M9+yo7kvRugf8hbvkRe96tnyLuhxOFHv4UOs5XFSBRFmTqJZzAZ8E3KZbXnaaa8AQw2tcRM9WRYpgA8IQZhT2TKVpgH9J67fM/gMM48c5VCm7P1lMJgKRutv6NPlmtViOBUyA0QwcE9VMhgg7x4oOD3bm0ZZOSbg0FbSxfru2NGKLTuTyItFKKd5ZNwhx0zEmr7v65NQ/FWssFSO2wxgG7TMAiLpkd5VcmHmQ0n5cPK8Uw6S+HwWR/87qFdYU/2c9fCUz5OOYZ52JPZanPJfVfSOE4HhhNt47MWsTihAFp5Ss7UOEbv8IHBVhjrxmhukDtkY8ibMTZhGpsZMg3OzHnCgWjA/U2MvQR4+zYsgr6hU5HtpByX2ztXMTiU6Pa6aHcHhdpIXzXEFovZeF082g7a2uPpTilE4F8ve87rfu6BYdr1YpwoUdeOQRpuwPC/WteVeeN7R/p9cvJk5ki7Zl7syTFT5Hj86u8AAAD//+jNlPTfCwAA
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:05Z"
  name: windvane-status.unfinished.calls
  namespace: unfinished
  uid: c01220eb-82e0-484f-aee4-a9f3b08f1011
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/3TQTW6DMBAF4H1PYc2a/wCN5hhJ1UVLFxYeyKgwRtiQqIi7V5AsokrdPr/3WfYConsCBEMNCxkIwI7csgBCbaXhtteDgwCcncaantP4MQnHqSMX95oFAmitNSea2bHdjLHMy6zIi7w4FOnj+MyyS1mSvYZJGib5W1Lg4YhJEh2OZZKVxbH8gADG/x3ntd+M0yTC0kIAnm7eAS5/qghhGFaiB36nccNQXVnMrIUiQ3M8p7obLjqt5JvFoDpNHVXSk9dGe42VKLX9EKrHaytxA9V7ftW+vqBanu1JGhZ2FzIRZRTRTfdDR/GcBurun9lTsJNu0DU9L9YNvV+DammYOuNQLY5/CBWLp5bGdS/p2rMVh+pz6WyLyhHJ+lUJrOvLbwAAAP//bpk3c9IBAAA=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
  name: windvane-status.unfinished.defined
  namespace: unfinished
  uid: 994a4187-a1c2-48d8-936e-cc3eea315057
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/6RSzY7bNhC+9ykGgxx2Acoree3UZY9NgR7SS1L00PUeZsWRxFoiBZLS1hX07gUl2XKKJgiao0acb76/AQ01jBJPfPYo0DpdaoMSc2sKXTbUxqm3ncv5dvpw4nPiupr9Q0PaoMDSWvWBe+21jfsuP/yQH9KieNlnj8vvj9pMKNt0+32SZkm6+y3dy8eDzNLN9nG3Tbf7w9s/UKD7PI4PFCLGL1wrFNiw91TGAUFekSkZbAGOawqsNrX2Ae5+mkj/Si1M39pA1Oxbyhk6U2ijfcXqHl5tVytQXHNgAY7bOr6wDgptqNZ/M2RgX/7kPAj4yLnjcLOeFOQmU84/QmeUhVDxwkhEjNICVUwKXnWoJLxqo3oyDNS2zvYMF/8nfI8yE5hXulaODcpHgRXX6t1EzaMcUOmSfUCJWbpP929J7feHXXrIdygwt50JMwJ1Pnrzv/xAMXXDo3zCL8jFZ4GUB23NROzEZ5TpKLAlxyYqeRqQWv07uyXRPkOBJ20USrxSuRyLJFDiemj5gRJ9RY4Vjs8RPEbz7dij+ML+rPmzy9EBHJ8FBv4rTNI/rarEJEmOZoVfQ98o7h/6jOq2ouxo4j0JH7qaj6bhQIoCyaOBKRY5NeNofMv5NHylkFcShlvgPhMwo1xFizVUeZObWEBnM8cIOBf+vW50kJDGCffszhK2uyp+LeWRMMS6fO1lOZVrnC4s9ZjoAySrrnkAUFj3M0VVuW0aeq99uLut7CY6sok+3F82cscUWF4+AT4ltc5ncnOW6/RqMwz/aVMM96LjGDudvBl04GY84rii+OC0Kd/NOD3V3fT6zeDIKNvcHe7X5xfRgU5sLgikbBsNbchQyc5LeKq4bp6vJ6ht6/PXOP4vPcudUcAyJAkvcxaVtScvYZhTVxKehtqWEkpreIyXcRy/+ycAAP//7yf2MxYGAAA=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:10Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:10Z"
  name: windvane-status.unfinished.keys
  namespace: unfinished
  uid: cc5a0695-9da0-4fc4-9606-b2191669307e
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/4SQwW7bMAyG73sKgmc5thtvzXTdeeiQFjsszoGTmFirQxmS7G4w/O6DnTQNCgzzzfyh7//IEYVOjBqFY2KLCn1wRyeo0Xg5uOOJuogKo++D4dtpfn6Rhb7lmJ/ICSo8em+3PLjo/IwI63VZkSE26/vNJX50soDuirv7rCizonoqPur1RhfV6vOmKqpP1ab6gQrDvzkxUZoZ217EyXG2/vmLTYqoS4Wmca0NLMtP15LhiHo3InXuO4cLcihR4bMTixq/LDt9pQ7Vco7Y0aLYy8GJiw1bnPYKE/+eG8Z3OhqzLKvlja7hxYkdSHhleciHktquobKWuU7Dtm+5lhMnspRI1wIwl2o4H7SW2LFZxi+UTKNhvEUPpYIz52qt4Cqt4c1ZXbCBY/KBbXY3zVAyyXmJSwFA9q4bls8EpsQP0v7RsJstVwcXYtq/5tR1c/R/seuWMN72TAou04WrgabFrfH+OWoYjywcnNGwG1936HxICpqUOg3jiVPjrYZvD49PCvrQaqhxyfI8sPHBxpWTgVpn8/PTGqdpP9WC0/ThbwAAAP//oac2h/QCAAA=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:05Z"
  name: windvane-status.unfinished.nested
  namespace: unfinished
  uid: c822b32c-c957-4833-adab-8e8e0563e012
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/3SQQe+TQBDF736KzZwXytLS6l49e6nGg+JhZAc6CgNhF2okfHcDbWht8r/O5v3e7+0Egg2BhQ4HTw40tD1XLGChaKXkqsHOgwbfDn1Bz9fdLRH1Q01+1yALaKja1p1pZM/tgujTwwd3QkrKtNzfnz+zrKA0SU9RYqLk8CXJ7P69NWl8OGZJlhxN9g009G9zfMCwMM6DCEu1WP/8RUXwYI2GkgVr/ku9B/v9ZWA8SMnC/kIuvrK4EYViR+NuC4EG7Pgr9ffu0YCG3ywOLHxcx3/CDvSK9R2uWx5QmH9oCPRnUZlevC1EUZTLg27Vfwqjwbq7oMllqbPqPNSUS0MBHQa0uSi1lFp1m5KL76hYz1cMxcWq6Rk9Gq1unM1aq03aqoezvmNr9mFecNtfWDXNucA8v/sXAAD//813musoAgAA
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: windvane-status.unfinished.paused
  namespace: unfinished
  uid: eeba4982-cb3b-428e-86c0-72c0b0fba2c0
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/3SQQdOTMBBA7/6KzJ4DBcpXSm6OZy/V8aB4WMnSRmFhkkAdGf67AyLUjt91M/v2vYzA2BAosNS0A2mQ0FpzNQwKypYrc22wcyDBtb0t6XF6WFcC29fkDg0aBgnXttUXGowz7cywSZrrDCmqkuq4Pn8wvJCSKMmCKA6i9GP0oo5nFSdhmmUv51OUJ59Bgn2d4zz6mXHZtb99p9I7ULGEyjDW5hdZB+rLc2LYc2XYuBvp8G5YD8gUahoO2xZIwM58IrseH2KQ8MOwBgXvlvz32IFcuK7DJWaHwvRV/r311v+3Mw1PWZIf8/x8mjs9/ZzFx6dKBUEQFLyrKPGP7xBj3d0wLnh2U+LS11RwQx41elQFCzEbKrHKFOw6Kpf5HX15U2J8ZA+xFH9AW6MUW6ISe6FcubVxfppx288pMU4FwzS9+R0AAP//GeAxa1kCAAA=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:14Z"
  name: windvane-status.unfinished.removed
  namespace: unfinished
  uid: 2a54ef52-ee10-4181-a100-613da0e7d015
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/3SSwW7bMAyG73sKgme5jpMWzXTefUNb7LC6B1ZmE20yJUiyu8Lwuw9yvKbIMJ8Myvz+j7QmFOoZNSbHHFChj/ZgBTUaLy/20FNIqDD5IRr+WK2FQhUHx6nuyQoqPHjf3fFok/WlP3L3vN9v2dze7Pbr8b2VhbLdbG+rTVNtrh82N3q318326np7vdvvms8/UGH8PyZlygVxN4hYORTj559sckLdKHzxsefo3lA/olDAJ4XBkeGE+nFCCvY7xxVMIaR6bFDhLysdavzCwfm3niWjWraSAi22g7xYsenIHSoMlE150zkOPD8pzPy7hE8XphqrqmrlHKnh1Uo3kvBVx2M9NuTCkZpWSryGu8FxKz1n6iiTbgWgOGhYfkwrKbBZqn9H1CAUSuG1GGmYPkatwyk4wc+jKXifTMN5MAWJHZvs4xo4FzKZbL2kJRaggmk1MuRYQeSRY9ZQFqEgDc+RT9fk/Yuwmi3uMEUOzhpKGjbzPF9Axed/mBf9mfvgKLOG6X1PMJGIz3QShYkWew0tvnFqcV6ei6jMzik45hxOpKPvNHz7ev+gYIiu9C5ndR3Z+NilKysjOdvVJ3ihtoLz/OlPAAAA///xGhWYPQMAAA==
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: windvane-status.unfinished.sleep
  namespace: unfinished
  uid: 3bc1a213-2c4d-4e42-9f7d-cf42f4fec37e
---
apiVersion: v1
binaryData:
  status.json.gz: H4sIAAAAAAAA/+xWQW+sNhfdf7/C39VbtJIhmJlkJpayqKqq3VSt8to+KSGLG7gMbsAg25Ck8/jvlTGTSSZJE7XqpnqbERj7cM6591xmCxobAgnW4YYK4NAatVEaJOStLtWmwc4CB9v2JqfHq0fhRGT6muxRg0oDh03bFuc0KKtaD2GOCyzKvDy9LkQyP/6o9ASUJukqSkSULH9JjuViLZPj+FQci3Qp1icXwMG0dd32DuQWVAESiFDVVd/lfwCHHHWhCnQeyawwLyjBVVquF56rQ+Oo+Ma9+JZ1LFYeHrvOtAMVIJ3piUNXofVoP2NvJyOsow5kEi4syMstOLwh66no4aygATh0fjdIWK9OkiSpYOT7Xa4iZsg6GK9mkB/QVp5wite4WKwoL0vagbzG9zQ+XqwnP8j2DYVdIj2JRBoJ8WyXda0nu+CAeU6d8wIvYUlisVwuTuCKQ3v9O+Uu7GmCAymHWjXKgUxHDjVad74zX6xOT5OlSNZrsUo8iX1xn9s+lcMfVXrzU++AQ0PW4maq0nySPTnHlGVBPsPSkWHeJyZYW7KUfTX7/DVnvXaqZi/o9pofK8orVReGNEix4HCLyim9mRR2NeYU6oid+o3MrMORdTHdYdPVdDQI4HCjtG+4T6rYkBfhI2I7nNq216XSylZURCWaqd5P0B4DfDtl5UfsXsWYWqPXhvJW56qeivVeet/jX9KbH/hoq/xm6h+0E+Kn2RTfIi68JFzYy/TqSc1m+1jZGhZMjhtyWKDD2IOz/5+xbMLPwHfA69G+eO7UPxd2bdob0u+Utvg70sIbMmCfP7MBjY2HQJ+d+aetpjd0ry+mCju68+25PRiIEqIoyvTeFclulS4G1BQXNBwNAuuuQpFp74xk531Nmd7RlJlmzFOVLIziTNuO8mn5Fl1eSbZ9DH3gN2cBNLjN2YPZku29Hj3YPIgnYDYF1Ep2ubVUU+5aI9kcUx6SLNk8DMercKLBu1+1ISzuJUvDklMNeUgmbFioCGtX3cs324xlfZKkJ+HXj9e+dnF741F8gSTbDjvBraaJ/9wBM/9o9ix8yMIa823wHXrLRBynu0Xsuvr+wMW9cQ/p5uyhJGwbwDP4sH1JyRh92D7uI3+vHDVjBuN4wK9G1Txlsrvz96/Wdb8p0AxTbL96wPVZyf1Y4+wNGRk8sPVBerts7939jsBlU+KffHy+BOlfDZK7bb8E6T8ZpJHDrVGO7EfKDflvlP8zPP7vzwAAAP//kASMdxcMAAA=
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/rollout: unfinished
    windvane.dev/status: unfinished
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
    time: "2027-01-04T05:38:10Z"
  name: windvane-status.unfinished.staged
  namespace: unfinished
  uid: 5222d0f7-a735-4cd2-ae4b-d2fc5f82de14
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-a5c650c6b45fa00e: v1 uJKs_WRexHulAWGbanjfm2qS {"instance":"unfinished","uid":"7f6bb311-197c-4aae-9409-213fdc422123"}
    windvane.dev/receipts-fde8c871717c2168: v1 tuQvWYn_x43NwSkvTm0sLBQK {"instance":"unfinished","rule":"calls","uid":"7f6bb311-197c-4aae-9409-213fdc422123","on":"Widget.test.example/unfinished/leaving","id":"8VyfFnGarl_Z","serial":1799041082282,"requests":{"unrecord":[{"digest":"Sw0BSnMey5VbM32Barhs9TdE","pending":"YDJMMMFCWHERBSWJQ3MIUFSMAR"}],"zones.record":[{"digest":"bdZW7iXn9ZvEJ5_UMnqqsZtV","items":["0889a34434e586e9"]}]},"made":[{"id":"26b4fbd7cac0470a","action":"zones.seed","item":"0889a34434e586e9","key":"-_E1sWpGpecBetAgbOaNxxsj","apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"leaving-1","outcome":"ready"}],"clusters":["spoke"],"phase":"finalizing","since":"2027-01-04T05:38:02Z"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2027-01-04T05:38:02Z"
  finalizers:
  - calls.unfinished.windvane.dev/finalizer
  generation: 2
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        .: {}
        f:size: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:02Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
    manager: windvane/unfinished/calls
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:02Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-a5c650c6b45fa00e: {}
          f:windvane.dev/receipts-fde8c871717c2168: {}
        f:finalizers:
          .: {}
          v:"calls.unfinished.windvane.dev/finalizer": {}
    manager: windvane:unfinished:calls
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: leaving
  namespace: unfinished
  uid: 7f6bb311-197c-4aae-9409-213fdc422123
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:38:02Z"
    message: 'unrecord: DELETE to records.invalid answered 503 Service Unavailable'
    observedGeneration: 2
    reason: Failed
    status: "False"
    type: Ready
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-a5c650c6b45fa00e: v1 gPSq0v9So0MYKdcINiSKSsr- {"instance":"unfinished","uid":"394b865a-e09d-4bba-8221-753fab3b5fba"}
    windvane.dev/receipts-fde8c871717c2168: v1 qwX8DjTAM5_AZfAWbneD4NyN {"instance":"unfinished","rule":"calls","uid":"394b865a-e09d-4bba-8221-753fab3b5fba","on":"Widget.test.example/unfinished/lost","id":"wD5F7O2LHdAG","serial":1799041080736,"requests":{"zones.record":[{"digest":"bdZW7iXn9ZvEJ5_UMnqqsZtV","pending":"NKBW6RDYUTIVZCHYFH3AKIFGJV","content":"K5j73seB","items":["0889a34434e586e9"]}]},"made":[{"id":"8b8a765c36908e22","action":"zones.seed","item":"0889a34434e586e9","key":"-_E1sWpGpecBetAgbOaNxxsj","apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"lost-1","outcome":"ready"}],"clusters":["spoke"]}
  creationTimestamp: "2027-01-04T05:38:00Z"
  finalizers:
  - calls.unfinished.windvane.dev/finalizer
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
    time: "2027-01-04T05:38:00Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
    manager: windvane/unfinished/calls
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:00Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-a5c650c6b45fa00e: {}
          f:windvane.dev/receipts-fde8c871717c2168: {}
        f:finalizers:
          .: {}
          v:"calls.unfinished.windvane.dev/finalizer": {}
    manager: windvane:unfinished:calls
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: lost
  namespace: unfinished
  uid: 394b865a-e09d-4bba-8221-753fab3b5fba
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:38:00Z"
    message: 'zones.record: item 0: POST to records.invalid answered 503 Service Unavailable'
    observedGeneration: 1
    reason: Failed
    status: "False"
    type: Ready
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-a5c650c6b45fa00e: v1 Tux5D7LOOXG-6Q4T-uZKJfrR {"instance":"unfinished","uid":"7fc72bd8-47ae-4658-8846-59ea8de6b973"}
    windvane.dev/receipts-fde8c871717c2168: v1 GCKDuyznEdU2XISInu0O83OV {"instance":"unfinished","rule":"calls","uid":"7fc72bd8-47ae-4658-8846-59ea8de6b973","on":"Widget.test.example/unfinished/refused","id":"yo5LWtY28f5-","serial":1799041080820,"requests":{"zones.record":[{"digest":"bdZW7iXn9ZvEJ5_UMnqqsZtV","pending":"ASC7WUKRYLVGF5LU5HZXISFN3X","content":"o8pJluN_","refused":"AS6mdPFr","items":["0889a34434e586e9"]}]},"made":[{"id":"209485380b5b1aa4","action":"zones.seed","item":"0889a34434e586e9","key":"-_E1sWpGpecBetAgbOaNxxsj","apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"refused-1","outcome":"ready"}],"clusters":["spoke"]}
  creationTimestamp: "2027-01-04T05:38:00Z"
  finalizers:
  - calls.unfinished.windvane.dev/finalizer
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
    time: "2027-01-04T05:38:00Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
    manager: windvane/unfinished/calls
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:00Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-a5c650c6b45fa00e: {}
          f:windvane.dev/receipts-fde8c871717c2168: {}
        f:finalizers:
          .: {}
          v:"calls.unfinished.windvane.dev/finalizer": {}
    manager: windvane:unfinished:calls
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: refused
  namespace: unfinished
  uid: 7fc72bd8-47ae-4658-8846-59ea8de6b973
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:38:00Z"
    message: 'zones.record: item 0: POST to records.invalid answered 400 Bad Request'
    observedGeneration: 1
    reason: Failed
    status: "False"
    type: Ready
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-a5c650c6b45fa00e: v1 Xi74xB3CNzYlgSwfapSyrsmT {"instance":"unfinished","uid":"0d204354-45ca-4f60-af72-456373ef016c"}
    windvane.dev/receipts-fde8c871717c2168: v1 -QkV1rh0P9q4t2IYC_Eo4ccQ {"instance":"unfinished","rule":"calls","uid":"0d204354-45ca-4f60-af72-456373ef016c","on":"Widget.test.example/unfinished/restored","firstUid":"1180e3db-de5d-4396-bbf1-06d6f6c08b42","id":"zBNkQtceB35N","serial":1799041084921,"requests":{"zones.record":[{"digest":"bdZW7iXn9ZvEJ5_UMnqqsZtV","items":["0889a34434e586e9"]}]},"made":[{"id":"b4c6f4e9953763a0","action":"zones.seed","item":"0889a34434e586e9","key":"-_E1sWpGpecBetAgbOaNxxsj","apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"restored-1","outcome":"ready","past":true},{"id":"5676090145634323","action":"zones.seed","item":"0889a34434e586e9","key":"-_E1sWpGpecBetAgbOaNxxsj","apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"restored-2","outcome":"ready"}],"clusters":["spoke"]}
  creationTimestamp: "2027-01-04T05:38:04Z"
  finalizers:
  - calls.unfinished.windvane.dev/finalizer
  generation: 2
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          v:"calls.unfinished.windvane.dev/finalizer": {}
      f:spec: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:04Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:seed: {}
    manager: tester
    operation: Update
    time: "2027-01-04T05:38:04Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
    manager: windvane/unfinished/calls
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:04Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/hold-a5c650c6b45fa00e: {}
          f:windvane.dev/receipts-fde8c871717c2168: {}
    manager: windvane:unfinished:calls
    operation: Update
    time: "2027-01-04T05:38:04Z"
  name: restored
  namespace: unfinished
  uid: 0d204354-45ca-4f60-af72-456373ef016c
spec:
  seed: 2
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:38:04Z"
    message: ""
    observedGeneration: 2
    reason: Reconciled
    status: "True"
    type: Ready
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-a5c650c6b45fa00e: v1 tqU-WuC7m8DE-lf1gnSRYzpf {"instance":"unfinished","uid":"45c43a84-189e-4f23-8535-7b7c1ab6b6c3"}
    windvane.dev/receipts-fde8c871717c2168: v1 LqWqfONH2JMjHfq-1N5DK_Ub {"instance":"unfinished","rule":"calls","uid":"45c43a84-189e-4f23-8535-7b7c1ab6b6c3","on":"Widget.test.example/unfinished/stalled","id":"2dgxBDTyZaNJ","serial":1799041081002,"requests":{"zones.record":[{"digest":"bdZW7iXn9ZvEJ5_UMnqqsZtV","items":["0889a34434e586e9"]}]},"made":[{"id":"b70c3a62805d1555","action":"zones.seed","item":"0889a34434e586e9","key":"-_E1sWpGpecBetAgbOaNxxsj","apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"stalled-1","outcome":"ready"}],"clusters":["spoke"]}
  creationTimestamp: "2027-01-04T05:38:00Z"
  finalizers:
  - calls.unfinished.windvane.dev/finalizer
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
    time: "2027-01-04T05:38:00Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-a5c650c6b45fa00e: {}
          f:windvane.dev/receipts-fde8c871717c2168: {}
        f:finalizers:
          .: {}
          v:"calls.unfinished.windvane.dev/finalizer": {}
    manager: windvane:unfinished:calls
    operation: Update
    time: "2027-01-04T05:38:01Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
    manager: windvane/unfinished/calls
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:02Z"
  name: stalled
  namespace: unfinished
  uid: 45c43a84-189e-4f23-8535-7b7c1ab6b6c3
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:38:00Z"
    message: waiting for object.metadata.name != "stalled"
    observedGeneration: 1
    reason: Stalled
    status: "False"
    type: Ready
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/hold-a5c650c6b45fa00e: v1 MWVmB-BnK-fKXL79l3z8ktlG {"instance":"unfinished","uid":"14b691b9-ac0e-4f99-90a8-a7ae49dadc7a"}
    windvane.dev/receipts-fde8c871717c2168: v1 Qibv2jX08TmO63s1a2rhqCbn {"instance":"unfinished","rule":"calls","uid":"14b691b9-ac0e-4f99-90a8-a7ae49dadc7a","on":"Widget.test.example/unfinished/waiting","id":"pT0TCcim9Lur","serial":1799041080897,"requests":{"zones.record":[{"digest":"bdZW7iXn9ZvEJ5_UMnqqsZtV","items":["0889a34434e586e9"]}]},"made":[{"id":"8d2217e2c53a2ada","action":"zones.seed","item":"0889a34434e586e9","key":"-_E1sWpGpecBetAgbOaNxxsj","apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"waiting-1","outcome":"ready"}],"clusters":["spoke"]}
  creationTimestamp: "2027-01-04T05:38:00Z"
  finalizers:
  - calls.unfinished.windvane.dev/finalizer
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
    time: "2027-01-04T05:38:00Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
    manager: windvane/unfinished/calls
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:00Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/hold-a5c650c6b45fa00e: {}
          f:windvane.dev/receipts-fde8c871717c2168: {}
        f:finalizers:
          .: {}
          v:"calls.unfinished.windvane.dev/finalizer": {}
    manager: windvane:unfinished:calls
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: waiting
  namespace: unfinished
  uid: 14b691b9-ac0e-4f99-90a8-a7ae49dadc7a
spec:
  size: 1
status:
  conditions:
  - lastTransitionTime: "2027-01-04T05:38:00Z"
    message: waiting for object.metadata.name != "waiting"
    observedGeneration: 1
    reason: Waiting
    status: "False"
    type: Ready
---
apiVersion: test.example/v1
kind: Gadget
metadata:
  annotations:
    windvane.dev/rollout-95befa413c4075c1: v1 MFBSr2VUKbus24f00LMRbsQK {"rollout":"eeailhupcz","stable":"r8de010118bad","serial":1799041088170,"children":["49cd3813","6fc3a334","eac5dc73"],"unready":["09778fec"]}
  creationTimestamp: "2027-01-04T05:38:05Z"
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
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:05Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/rollout-95befa413c4075c1: {}
    manager: windvane:unfinished:staged
    operation: Update
    time: "2027-01-04T05:38:08Z"
  name: broken
  namespace: unfinished
  uid: 0b9aa7b1-7a92-4a9c-aa93-75379f9587c7
---
apiVersion: test.example/v1
kind: Gadget
metadata:
  creationTimestamp: "2027-01-04T05:38:05Z"
  generation: 1
  name: prod
  namespace: unfinished
  uid: ee829204-a750-402f-86c4-1c607f59a4f8
---
apiVersion: test.example/v1
kind: Gadget
metadata:
  annotations:
    windvane.dev/rollout-95befa413c4075c1: v1 xWjTobBjmyep5Mt8UCGnQwvX {"rollout":"eeailhupcz","stable":"r8de010118bad","serial":1799041088170,"failing":true,"unhealthy":true,"children":["d2abccd3","49c4deab","c6d1c908"],"unready":["773691b5"]}
  creationTimestamp: "2027-01-04T05:38:05Z"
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
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:05Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/rollout-95befa413c4075c1: {}
    manager: windvane:unfinished:staged
    operation: Update
    time: "2027-01-04T05:38:08Z"
  name: sick
  namespace: unfinished
  uid: 3531771d-98dd-4a09-b554-389961ced5b1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    windvane.dev/receipts-67ed0593663eb806: v1 5JnGBNuFTF48pV-tIr7fks-U {"instance":"unfinished","rule":"sleep","uid":"a2c6c985-ab54-41a1-8e8b-e2cd75eb5a34","on":"Deployment.apps/unfinished/sleeper","id":"o5LnuPG0gz39","serial":1799041092510,"requests":{"tell":[{"digest":"uffZJnaPbEC9agwYmimNYoZa"}]},"writes":3}
    windvane.dev/revert-3ebf895408e4ab68: v1 lOXEmu1TzpC975ICRTX6ZRUB {"instance":"unfinished","rule":"nap","parent":{"apiVersion":"apps/v1","kind":"Deployment","namespace":"unfinished","name":"sleeper","uid":"a2c6c985-ab54-41a1-8e8b-e2cd75eb5a34"},"fields":[{"subresource":"scale","path":["spec","replicas"],"was":3,"set":0},{"path":["spec","template","metadata","annotations","asleep"],"existed":3,"set":"yes"}],"on":"Deployment.apps/unfinished/sleeper","uid":"a2c6c985-ab54-41a1-8e8b-e2cd75eb5a34","serial":1799041079432}
  creationTimestamp: "2027-01-04T05:37:59Z"
  generation: 7
  labels:
    sleep: a
    windvane.dev/patched-9b569cd062350ef2: "true"
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:sleep: {}
      f:spec:
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"a"}:
                .: {}
                f:envFrom: {}
                f:image: {}
                f:name: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:37:59Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/revert-3ebf895408e4ab68: {}
        f:labels:
          f:windvane.dev/patched-9b569cd062350ef2: {}
      f:spec:
        f:template:
          f:metadata:
            f:annotations:
              .: {}
              f:asleep: {}
    manager: windvane:unfinished:nap
    operation: Update
    time: "2027-01-04T05:37:59Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/receipts-67ed0593663eb806: {}
    manager: windvane:unfinished:sleep
    operation: Update
    time: "2027-01-04T05:38:12Z"
  name: sleeper
  namespace: unfinished
  uid: a2c6c985-ab54-41a1-8e8b-e2cd75eb5a34
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: a
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      annotations:
        asleep: "yes"
      labels:
        app: a
    spec:
      containers:
      - envFrom:
        - configMapRef:
            name: settings
        image: a
        imagePullPolicy: Always
        name: a
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status: {}
---
apiVersion: v1
data:
  approvals: eyJidWxrIjp7InJldmlzaW9uIjoicmZmNGEwZjI3MDFmNyJ9LCJrZXlzIjp7ImRlbGV0ZXMiOiIxMDUwNTZhZDU1ODQwOGM0In0sInN0YWdlZCI6eyJyb2xsb3V0Ijp7InZlcmIiOiJwcm9tb3RlIiwicm9sbG91dCI6ImVlYWlsaHVwY3oiLCJzdG9wIjozfX19
  format: MQ==
  id: aGpnNnhsN2dhbm11Zmk0Z3Q2c2Jsa2JsZXA=
  key: PoBP2lQK1QPB3tqFau8f3BWzzKuNZi+Ctsgi8Oh5o7c=
  pauses: eyJwYXVzZWQiOnsicmV2aXNpb24iOiJyMjQ5ZDdhZTBmMmYzIiwidW50aWwiOiIyMTI2LTEyLTExVDA1OjM4OjI2LjA2OTYxMDMwM1oifSwicmVtb3ZlZCI6eyJyZXZpc2lvbiI6InIyNDlkN2FlMGYyZjMiLCJ1bnRpbCI6IjIxMjYtMTItMTFUMDU6Mzg6MjYuMDcyNDU2MjI4WiJ9fQ==
  stopped: dHJ1ZQ==
  uninstall: eyJyZWxlYXNlIjoiMjBlNmU0OTMtOTk4MC00N2E3LWIxNGUtMGRmMjhiNzBmM2JmIiwidW50aWwiOiIyMDI3LTAxLTA0VDA1OjQzOjI2LjE2NjMxMDMxWiJ9
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:approvals: {}
        f:format: {}
        f:id: {}
        f:key: {}
        f:pauses: {}
        f:stopped: {}
        f:uninstall: {}
      f:metadata:
        f:labels:
          .: {}
          f:app.kubernetes.io/managed-by: {}
          f:windvane.dev/ledger: {}
      f:type: {}
    manager: windvane
    operation: Update
    time: "2027-01-04T05:38:26Z"
  name: windvane.unfinished
  namespace: unfinished
  uid: b2f339bf-9fa2-48c1-9589-f14ea6e96eae
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoiYnVsayIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvYnVsay1ydWxlcy9tYWluIiwiZ29vZFJldmlzaW9uIjoicjlmYzU5MTg4M2VkMSIsImdvb2RTaW5jZSI6IjIwMjctMDEtMDRUMDU6Mzg6MTEuMDQ0NTY4MDYyWiIsInJldmlzaW9uIjoicmZmNGEwZjI3MDFmNyIsInN0YXRlIjoiSGVsZCIsIm1lc3NhZ2UiOiJ0aGlzIHJldmlzaW9uIHdvdWxkIGRlbGV0ZSwgcmVwbGFjZSBvciBmaW5hbGl6ZSA0IG9iamVjdHMsIHN1Y2ggYXMgQ29uZmlnTWFwIHVuZmluaXNoZWQvbGF0ZS0xLCBDb25maWdNYXAgdW5maW5pc2hlZC9sYXRlLTIsIENvbmZpZ01hcCB1bmZpbmlzaGVkL2xhdGUtMywgQ29uZmlnTWFwIHVuZmluaXNoZWQvbGF0ZS00LCBhbmQgLS1tYXgtZGVsZXRlcyBpcyAzOyB0byBydW4gaXQsIHNldCB0aGUgcnVsZSdzIGFubm90YXRpb24gd2luZHZhbmUuZGV2L2FwcHJvdmUgdG8gcmZmNGEwZjI3MDFmNywgb3IgcnVuOiB3aW5kdmFuZSBhcHByb3ZlIGJ1bGsiLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6NCwicGxhY2VzIjpbeyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoidW5maW5pc2hlZCJ9XSwiZmlyc3RSdW5zIjp7IkNvbmZpZ01hcCI6MTc5OTA0MTA5MX19
  format: MQ==
  held: H4sIAAAAAAAA/4yPMW/DIBBGd37FKcpoqDxkYa06dunQ/QLn+Bp8IIOdRhb/vXLsVh2zvk883mmtFSb+pDFzFAs3Fj+jkPE0v8wthtRjq64s3sLHFEgNVNBjQasABAeycJ7CVeVEbkU3LK63sPx3zm0Dm+E1SseXd0zN421O6MjCJB0L5558A5kCuRLHTdsAfXMuLBcLHYZMVQGgKxwlr78B6D3CxXR/AIAujm+4RpyMOe0MUwr3Z7L+zoNlEx+OSzx/kSvmdzLrUPVx4UJDPdSqfgIAAP//Ug4bY0UBAAA=
  text: H4sIAAAAAAAA/4yPMW/DIBBGd37FKcpoqCx1Yq06dunQ/QLn+Bp8IIOdRhb/vSJOq45d3yce77TWChN/0Jw5ioUri19RyHhan9YeQxqxVxcWb+F9CaQmKuixoFUAghNZOC3honIi19AVixstbH+da9/BbniJMvD5DVN3f5sTOrKwyMDCeSTfQaZArsR513ZAX5wLy9nCgCFTVQDoCkfJ7TcA/YhwMd3uAGCI8yu2iN6Y5wfDlMLtP1m/58G2iw/HLZ4+yRXzM5k2VH3cuNBUD7Wq7wAAAP//iWTNGUUBAAA=
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:11Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: windvane.unfinished.bulk
  namespace: unfinished
  uid: 68716693-20bc-42e3-aa06-cc45f551063d
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoiY2FsbHMiLCJvcmlnaW4iOiJjb25maWdtYXBzIiwic291cmNlIjoiY29uZmlnbWFwL2NhbGxzLXJ1bGVzL21haW4iLCJnb29kUmV2aXNpb24iOiJyNzdiNDg1Y2QwNWUyIiwiZ29vZFNpbmNlIjoiMjAyNy0wMS0wNFQwNTozODowMC43MTk3MDY0ODZaIiwicmV2aXNpb24iOiJyNzdiNDg1Y2QwNWUyIiwic3RhdGUiOiJSdW5uaW5nIiwib2JqZWN0cyI6NSwiY2hpbGRyZW4iOjEwLCJmYWlsaW5nIjozLCJmYWlsdXJlIjoiV2lkZ2V0IHVuZmluaXNoZWQvbGVhdmluZzogdW5yZWNvcmQ6IERFTEVURSB0byByZWNvcmRzLmludmFsaWQgYW5zd2VyZWQgNTAzIFNlcnZpY2UgVW5hdmFpbGFibGUiLCJ3YWl0aW5nIjoxLCJzdGFsbGVkIjoxLCJmaW5hbGl6ZXJzIjpbeyJuYW1lIjoiY2FsbHMudW5maW5pc2hlZC53aW5kdmFuZS5kZXYvZmluYWxpemVyIiwiYXBpVmVyc2lvbiI6InRlc3QuZXhhbXBsZS92MSIsImtpbmQiOiJXaWRnZXQiLCJuYW1lc3BhY2UiOiJ1bmZpbmlzaGVkIn1dLCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJ1bmZpbmlzaGVkIn0seyJjbHVzdGVyIjoic3Bva2UiLCJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoidW5maW5pc2hlZC1mYXIifV19
  format: MQ==
  text: H4sIAAAAAAAA/5ySQY+bPhDF73yK+aMcgYirpb/20ObWqtV21Z6neEjcGNvyDEmziO9eOSS7gHalqtffwzPvvaEsywyD+U6RjXcKzsbpEzqqNJ22pxptOGCdHY3TCh57S1lHghoFVQbgsCMFDVrLGQdqEjujNAcFw3yoEEtFv7ELlranuoBp3g+j9yTFdQwHbEhB71rjDB9IjxlA4502YrzjNBmghEEugRQ8EupLASwoPSvIN0Mk7q1U/jjmBURCTntf+USS1hEz7mku3tCYp50ZADaLnVPKSJ0XuiKAxvYsFBVw8Mc7xBDsZZX8NewH71qz/4whWbhVCMOb0csWY3Fbm28G//MXNcnl9KpKwpiP48Les3fENyOtjztMR6irqr6bm2eaP2Qi/QIBvEteJPY0g0e6KGhNZJnBJhIKqRlJFcyjL6RVCwttVcj7qcsXnn63KnmHhwcwQt10vWW2SI2P83QHkaBg6EgOXiv4+uXbUwF9tAryq7TdTk+4Mu6E1ujte/UXUyn5ZpgvL+GMRhS89Qb++x/yJBu3z//uaxa0lnR+SyCmI9+LgjpdujUOrXmmOJ1gdeB7Bb1blbCq4OPu0+5p948ljNmfAAAA//9iAPFcPwQAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:02Z"
  name: windvane.unfinished.calls
  namespace: unfinished
  uid: f595aefc-2c62-420e-b632-6d70d5031884
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoiZGVmaW5lZCIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvZGVmaW5lZC1ydWxlcy9tYWluIiwiZ29vZFJldmlzaW9uIjoicjY0NjI1NDU0NTM1MSIsImdvb2RTaW5jZSI6IjIwMjctMDEtMDRUMDU6Mzg6MDAuMzg2MDI2NTg2WiIsInJldmlzaW9uIjoicjY0NjI1NDU0NTM1MSIsInN0YXRlIjoiUnVubmluZyJ9
  format: MQ==
  text: H4sIAAAAAAAA/0zNwU7DQAwE0Pt+hT+gSRWO/gyQuCAOVjxpLDbOqt6miFX+HRV6yHU086bruiTF3nENW53pbq6bOHrFdt4GyWWWIX2ZK9PrLSMtqKJShRORywImxWQOTVEwPtK71HFmakf25pO5xQzt8YIe37KUjPM2nOjffrOK0x8YRUYcF3ui5wdTmwxZg6mF/YDJvOKC6/7oyFht9WD6aHm9MAXg+2f6DQAA//87XdPG4gAAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
  name: windvane.unfinished.defined
  namespace: unfinished
  uid: 96303804-ae9f-44cf-94f1-04589f4c78e8
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoia2V5cyIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAva2V5LXJ1bGVzL21haW4iLCJnb29kUmV2aXNpb24iOiJyYzg5YzgwZmZiNTEzIiwiZ29vZFNpbmNlIjoiMjAyNy0wMS0wNFQwNTozODoxMC4yMzQyMDI1ODZaIiwicmV2aXNpb24iOiJyYzg5YzgwZmZiNTEzIiwic3RhdGUiOiJIZWxkIiwibWVzc2FnZSI6ImEgY2hhbmdlIG9mIHJlbGF0ZWQubGlzdCAoQ29uZmlnTWFwIGxpc3QgaW4gbmFtZXNwYWNlIHVuZmluaXNoZWQpIHdvdWxkIGRlbGV0ZSwgcmVwbGFjZSBvciBmaW5hbGl6ZSAxIG9iamVjdCwgU2VjcmV0IHVuZmluaXNoZWQtZmFyL2tleS15OyB1bmRvIHRoZSBjaGFuZ2UsIG9yIGdvIGFoZWFkIHdpdGg6IHdpbmR2YW5lIGFwcHJvdmUga2V5cyIsIm9iamVjdHMiOjEsImNoaWxkcmVuIjozLCJoZWxkRGVsZXRlcyI6eyJkaWdlc3QiOiIxMDUwNTZhZDU1ODQwOGM0IiwiY291bnQiOjEsImNhdXNlIjoicmVsYXRlZC5saXN0IChDb25maWdNYXAgbGlzdCBpbiBuYW1lc3BhY2UgdW5maW5pc2hlZCkiLCJuYW1lcyI6WyJTZWNyZXQgdW5maW5pc2hlZC1mYXIva2V5LXkiXSwiYWN0aW9ucyI6eyJrZXkiOjB9LCJwYXJlbnRzIjpbeyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoidW5maW5pc2hlZCIsIm5hbWUiOiJzaGFyZWQifV19LCJwbGFjZXMiOlt7ImFwaVZlcnNpb24iOiJ2MSIsImtpbmQiOiJDb25maWdNYXAiLCJuYW1lc3BhY2UiOiJ1bmZpbmlzaGVkIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiU2VjcmV0IiwibmFtZXNwYWNlIjoidW5maW5pc2hlZC1mYXIifV19
  format: Mg==
  text: H4sIAAAAAAAA/4yRO6vbQBCF+/0Vw+UWNkhKHFKEaZN0TpNAGuNioh1Ji/bF7lpGCP33sNYjD27hcg8z35xztixLQV795BCVswh3ZeVAlivJw7vhRNp3dBK9shLh+02zMJxIUiIUAJYMI/Q8RhE911m6U6o7hOlv5nAqYCF8drZR7TfyxWM3eqoZ4WYbZVXsWBYrMnYUWM4CQLLmxGdlVEJ4LwB44DAifPjYCYDAmhJLhEmrmJ49i5Cn54ynOilnY3YOUP4J9HgDNC58pZyndsbQWcV0WE9WGVHlIqqc/7gu1IEpMa4vgH/97PJi6wfXgdMu7s3C9GY5ZUNhC/DS81i+TiqxmV/mHRFTULb9skAG0rc8+joFstKZw6fjNrslTdSzXbdJOp8rNGSp5RARLh1rc93o5L0en6n4vxzrlbmAVSSEX4/yO+f6iDAtfywRLpN2LULrLM/XWfwOAAD//+ByrP+cAgAA
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:10Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:10Z"
  name: windvane.unfinished.keys
  namespace: unfinished
  uid: 77b7a952-56b3-46f0-b618-df9fa9c2cd1c
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoibmVzdGVkIiwib3JpZ2luIjoiY29uZmlnbWFwcyIsInNvdXJjZSI6ImNvbmZpZ21hcC9uZXN0ZWQtcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InIzMzE0YWNhZWMzNzgiLCJnb29kU2luY2UiOiIyMDI3LTAxLTA0VDA1OjM4OjA0Ljk4NDA0NjQ4NFoiLCJyZXZpc2lvbiI6InIzMzE0YWNhZWMzNzgiLCJzdGF0ZSI6IlJ1bm5pbmciLCJvYmplY3RzIjoxLCJjaGlsZHJlbiI6MSwicGxhY2VzIjpbeyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoidW5maW5pc2hlZCJ9XX0=
  format: MQ==
  text: H4sIAAAAAAAA/4SPMW/CMBCFd/+KJ+aEiI63dq6o2qoLYjjZB7EIZ8s2QVXk/14l0IpO9XhP73uf27Y1HP2npOyDEq5e3cgqaydjN254iD1vzMmrI7xdBjFnKey4MBlA+SwElVzEmRzFzscrF9sTpkfquGlwYzwHPfjjC8dmaefIVggXPXj1uRfX3KFJcglJXPtUDcC2+KB5xgPt310szybhIlsdvgi72W998CmX/T3mGOfkf6nf72F6XKkN7tcFS+A6e/UhnDJhOopK8pawm370Y0ilQV9KJExnKX1whNft+0eDSxoIqyXquiQ2JJfXXkcevOtuzVWt+2q+AwAA//9DZEy+nQEAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:04Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:05Z"
  name: windvane.unfinished.nested
  namespace: unfinished
  uid: 439cd1c9-d76b-4914-8fd5-74cb982552f7
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoicGF1c2VkIiwib3JpZ2luIjoiY29uZmlnbWFwcyIsInNvdXJjZSI6ImNvbmZpZ21hcC9wYXVzZWQtcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InIyNDlkN2FlMGYyZjMiLCJnb29kU2luY2UiOiIyMDI3LTAxLTA0VDA1OjM4OjEyLjQ2NTA1MDYxNVoiLCJyZXZpc2lvbiI6InIyNDlkN2FlMGYyZjMiLCJzdGF0ZSI6IlJ1bm5pbmciLCJvYmplY3RzIjoxfQ==
  format: MQ==
  text: H4sIAAAAAAAA/0zMva6DMAxH8d1P4QeAe8XqtXOXDt3/IqZYDSYiIUhFvHvVj6Hrkc6vbVtCsqsu2WYX3sxDhetf0PpfO8Q0oqO7eRC+rFFp0oKAAiFmx6TCCWvWQDlp/4obSj8K779q7Rr+GKfZB7udkZr3nRN6FV59MLc8ami+aLRcDmIezBHtoYvwftAzAAD//1q0aVWuAAAA
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:26Z"
  name: windvane.unfinished.paused
  namespace: unfinished
  uid: 26dcf135-2c72-4966-ad69-bd88db864bc5
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoicmVtb3ZlZCIsIm9yaWdpbiI6ImNvbmZpZ21hcHMiLCJzb3VyY2UiOiJjb25maWdtYXAvcmVtb3ZlZC1ydWxlcy9tYWluIiwiZ29vZFJldmlzaW9uIjoicjI0OWQ3YWUwZjJmMyIsImdvb2RTaW5jZSI6IjIwMjctMDEtMDRUMDU6Mzg6MTIuNDc3NTg2MDkyWiIsInJldmlzaW9uIjoicjI0OWQ3YWUwZjJmMyIsInN0YXRlIjoiUnVubmluZyIsIm9iamVjdHMiOjEsInJlbW92ZWRBdCI6IjIwMjctMDEtMDRUMDU6Mzg6MTQuNjcyOTM5OTg2WiJ9
  format: MQ==
  text: H4sIAAAAAAAA/0zMva6DMAxH8d1P4QeAe8XqtXOXDt0t8qdYDSYiIUhFvHvVj6Hrkc6vbVvSZFcs2WYX3sxDVcdfQP2vncY0akd38yB8WSNoQtGgRYWYXScIL5jmikA5oX/VTUs/Cu+/bO0a/iCn2Qe7nTU17z0n7SG8+mBueURovmq0XA5iHsw12gOL8H7QMwAA//845fpwrwAAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:26Z"
  name: windvane.unfinished.removed
  namespace: unfinished
  uid: 37851880-1076-47c9-8d62-0e9f352f8e79
type: windvane.dev/ledger
---
apiVersion: v1
data:
  entry: eyJuYW1lIjoic2xlZXAiLCJvcmlnaW4iOiJjb25maWdtYXBzIiwic291cmNlIjoiY29uZmlnbWFwL25hcC1ydWxlcy9tYWluIiwiZ29vZFJldmlzaW9uIjoicmVkYjg4MmVjNzUzOCIsImdvb2RTaW5jZSI6IjIwMjctMDEtMDRUMDU6Mzg6MTIuNDI0MzgzMTlaIiwicmV2aXNpb24iOiJyZWRiODgyZWM3NTM4Iiwic3RhdGUiOiJSdW5uaW5nIiwib2JqZWN0cyI6MSwiZm9ybWVybHkiOlsibmFwIl0sInBsYWNlcyI6W3siYXBpVmVyc2lvbiI6ImFwcHMvdjEiLCJraW5kIjoiRGVwbG95bWVudCIsIm5hbWVzcGFjZSI6InVuZmluaXNoZWQiLCJwYXRjaGVkIjp0cnVlfV19
  format: MQ==
  text: H4sIAAAAAAAA/2SQMU/DMBBGd/+KT5mThq6e2UGA2A/7qlg4Z8u+pKqi/HfUpAIKHm3fe0/XdZ2hHN651JDE4hzEzyR88Dz385FiHuhoPoN4i5cpshlZyZOSNYDQyBY1MmdTM7vr3SmVkUu8WAhlA5xJ3WCx/JZQzrWfjy127iPnmC4ji7YbsmZybDHJKUioA/sWlSM7TeVmWw1ATkOSenUCHZZbjKPILQrPXNRCy8Qt6vRRuKapuJ8f+da1dWMpnGNwVC0e1nW9Z0rSf8g/48pjjqRssXwvCAuJJKU9Ewtt6RbNhWuzbufeoxxji0E175gheYvnp9e3FlOJFs321PeFXSq+HoLMFIPvd3CzruYrAAD//1zRI7bOAQAA
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: windvane.unfinished.sleep
  namespace: unfinished
  uid: 9d776868-a936-4a0e-8669-442805b0787c
type: windvane.dev/ledger
---
apiVersion: v1
data:
  history: H4sIAAAAAAAA/2TQwW7UMBAG4FcZ+ezsxtmuduszdxBUHCAcpvZUsfCOLXuSUkV5d5QEAdrmGM98/6/5PqtCU6ghsbKqmNZ0Z2NOdH3ulFY1sCNlVdd2l6Y1Tfvw1J7t6WLPj4cHcz11p8v18ZvS6gVlnSuUIzrySiuhX6KsapqmZ8zhK5U1w8JrYD8h08HTdJwMxjyg6flnYG/h8xip5xsJehS0PQMw3sgCY+65ZnLbv1cUN1iY/3cx53qcjIZd+kA5prcbseiNqBkdWRj5JXCoA3kNlSI5ScVCjUR5WWV0EhLXLQWggXmPrw4jaSg0URELUkbSUMfnQjWNxf2byH+abVVhXu8RHFYL7bIsdygneWfe7QvdckQhC/Pfo8CMzElwLwozbu0t9OqNaq+W7buLEopRwyCSd2lI3sKnj1+eNIwlrrvb2/FYyKXi6yHwhDH4446vas9q+fE7AAD//x4v/IouAgAA
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: windvane.unfinished.sleep.history
  namespace: unfinished
  uid: 9c392631-33e4-4f2b-a374-bb0570accc3f
type: windvane.dev/history
---
apiVersion: v1
data:
  candidate: H4sIAAAAAAAA/4yRP2/bMBTEd32KqxBkkhQrQ1sQ8FQUnboUaDsUHV6kZ4s1RRLkkxxD0XcvKDtu4v7LeAfy8Ht3ZVlm5PUXDlE7q7DXth3JctXyeDPWZHxHdbbTtlX4NBjOehZqSUhlgKWeFaLQltssem6SuSdpOoXpaapwlIrvqfeGb8a6wDHwA7VblmLJiZ4aVhjsRlsdO27nDAjOGDdIigWisI8K36bIhhtxQYHtuG55LOBpiKzw9s3r1WrVzd+XDz3df7aBqT0o3C6O6J5THuq46I7JSHdQcHc/uJHq8bgqEeHVGnnUzS7H9TUCx8FI5XYZMFKICtN4Pm/vEi01op2NR9ry1E7j7EZvFwvYuPCeUjt1Vd2ePPLeHC76+lXRu+X7R/IFzs1jOkbnV9OfuOfyakqE1YkvaS3cz/k8P0czpPtnFCeR5F/HO785An7VacOzeQH526rlhkKBf/Pnj5h70vK/bV729C64HdscDw94Wg3Wa+TOcp79DAAA///iWOOtCAMAAA==
  entry: eyJuYW1lIjoic3RhZ2VkIiwib3JpZ2luIjoiY29uZmlnbWFwcyIsInNvdXJjZSI6ImNvbmZpZ21hcC9zdGFnZWQtcnVsZXMvbWFpbiIsImdvb2RSZXZpc2lvbiI6InI1ZGFkZmNmOWJkMTAiLCJnb29kU2luY2UiOiIyMDI3LTAxLTA0VDA1OjM4OjA1LjkxNTEyNDE4NloiLCJyb2xsb3V0Ijp7ImlkIjoiZWVhaWxodXBjeiIsImNhbmRpZGF0ZSI6InI3YWNkZTBhNzJmODMiLCJzdGFydGVkQXQiOiIyMDI3LTAxLTA0VDA1OjM4OjA4LjE3WiIsImFwcHJvdmVkIjp0cnVlLCJwaGFzZSI6IlBhdXNlZCIsInN0ZXAiOjAsInN0ZXBzIjpbeyJ0YWtlcyI6ImVudj1kZXYiLCJwYXVzZSI6Ijg3NjAwMGgifSx7InRha2VzIjoidGhlIHJlc3QifV0sInN0ZXBzSGFzaCI6InIyYWJhMzM3ZWNmZmUiLCJwYXVzZWRBdCI6IjIwMjctMDEtMDRUMDU6Mzg6MDkuNTM4WiIsInJlc3VtZUF0IjoiMjEyNi0xMi0xMVQwNTozODowOS41MzhaIiwic3RvcHMiOjMsImFjY2VwdGVkIjpbIjRlMTM0NDM2Il0sIm9iamVjdHMiOjMsIm1vdmVkIjoyLCJsaW1pdCI6Mn0sImxhc3RSb2xsb3V0IjoxNzk5MDQxMDg4MTcwLCJyZXZpc2lvbiI6InI3YWNkZTBhNzJmODMiLCJzdGF0ZSI6IlJvbGxpbmdPdXQiLCJtZXNzYWdlIjoicmV2aXNpb24gcjdhY2RlMGE3MmY4MyBpcyBwYXVzZWQgYWZ0ZXIgc3RlcCAxIG9mIDIgKGVudj1kZXYpLCB1bnRpbCAyMTI2LTEyLTExVDA1OjM4OjA5WiIsIm9iamVjdHMiOjMsImNoaWxkcmVuIjoxMywid2FpdGluZyI6MiwicGxhY2VzIjpbeyJhcGlWZXJzaW9uIjoidGVzdC5leGFtcGxlL3YxIiwia2luZCI6IldpZGdldCIsIm5hbWVzcGFjZSI6InVuZmluaXNoZWQtZmFyIn0seyJhcGlWZXJzaW9uIjoidjEiLCJraW5kIjoiQ29uZmlnTWFwIiwibmFtZXNwYWNlIjoidW5maW5pc2hlZCJ9XX0=
  format: Mg==
  text: H4sIAAAAAAAA/4yRT2/UMBTE7/kUQ1T1lKSbHgBZ2hNCnLggAQfE4TV5uzHr2Jb9ku0qzXdHzv6hLf96nJE9+r2Zsiwz8voLh6idVdhr245kuWp5vBlrMr6jOttp2yp8GgxnPQu1JKQywFLPClFoy20WPTfJ3JM0ncL0OFU4SsX31HvDN2Nd4Bj4gdotS7HkRE8NKwx2o62OHbdzBgRnjBskxQJR2EeFb1Nkw424oMB2XLc8FvA0RFZ4++b1arXq5u/Lh57uP9vA1B4UbhdHdM8pD3VcdMdkpDsouLsf3Eh1Pq5KRHi1Rh51s8txfY3AcTBSuV0GjBSiwjSez3OWEy01op2NR9ry1E7j7EZvFwvYuPCeUjt1Vd2ePPLeHJ719auid8v3j+QLXJrHdIzOr6Y/cc/l1ZQIqxNf0lq4n/N5fopmSPdPKE4iyb+Od3lzBPyq04YX8xnkb6uWGwoF/s2fnzH3pOV/27zs6V1wO7Y5Hh7wuBqs18id5Tz7GQAA//9a4HncCAMAAA==
kind: Secret
metadata:
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    app.kubernetes.io/managed-by: windvane
    windvane.dev/ledger: unfinished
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
    time: "2027-01-04T05:38:09Z"
  name: windvane.unfinished.staged
  namespace: unfinished
  uid: 3fc5dcd2-306d-4733-8cbc-f6303f581329
type: windvane.dev/ledger
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 fLpQEEaQwKcxCqPV89AwIK6r {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"broken","uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"},"action":"config","reclaim":"delete","owned":true,"manifest":"PTyre7npj0SUVfbGI_lQQg87"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: broken-one-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: broken
    uid: 0b9aa7b1-7a92-4a9c-aa93-75379f9587c7
  uid: d120edd2-3559-4796-964c-a802d030c7cf
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 8cNZX-OdIWsFyrWufGUkjehU {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"broken","uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"},"action":"config","reclaim":"delete","owned":true,"manifest":"XD5uUaevvjKNhUneuBP7zg1E"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: broken-one-2
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: broken
    uid: 0b9aa7b1-7a92-4a9c-aa93-75379f9587c7
  uid: eecba586-d199-44aa-ac78-e7c7920f3717
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 pG6bZFl4OfuwXVmwGLMsgoqE {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"broken","uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"},"action":"config","reclaim":"delete","owned":true,"manifest":"r6opLCTAOOHPZlAqd4duw-Mg"}
  creationTimestamp: "2027-01-04T05:38:08Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:08Z"
  name: broken-two-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: broken
    uid: 0b9aa7b1-7a92-4a9c-aa93-75379f9587c7
  uid: baf11b8f-a494-4273-aca0-0f169ee08512
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 KlO9MLyeKU7imEBOPWlnLEH8 {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"broken","uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"},"action":"config","reclaim":"delete","owned":true,"manifest":"6KEWC5yQYh4U_7EkeyVkl5Kh"}
  creationTimestamp: "2027-01-04T05:38:08Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:08Z"
  name: broken-two-2
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: broken
    uid: 0b9aa7b1-7a92-4a9c-aa93-75379f9587c7
  uid: 0e2f2dd5-30dc-4ccb-8e8e-12f9a96281d1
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
      watch: {apiVersion: v1, kind: ConfigMap, namespace: unfinished, selector: bulk, existing: false}
      actions:
        - name: copy
          forEach: 5..5
          apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${item}"}}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:11Z"
  labels:
    windvane.dev/rules: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: bulk-rules
  namespace: unfinished
  uid: 53d6ec3d-378a-4e56-b156-0d70b4017f1c
---
apiVersion: v1
data:
  main: "---\napiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata:\n  name: calls\nspec:\n
    \ watch: {apiVersion: test.example/v1, kind: Widget, namespace: unfinished}\n
    \ conditions:\n    - {type: Ready, status: \"${result.ok}\", reason: \"${result.reason}\",
    message: \"${result.message}\"}\n  \n  actions:\n    - name: remote\n      cluster:
    spoke\n      apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: unfinished-far,
    name: \"${object.metadata.name}\"}}\n    - name: zones\n      forEach: 1..1\n
    \     actions:\n        - name: seed\n          once: true\n          key: first\n
    \         create:\n            apiVersion: v1\n            kind: ConfigMap\n            metadata:
    {name: \"${object.metadata.name}-${object.spec.seed ?? item}\"}\n        - name:
    record\n          http: {method: POST, url: \"http://records.invalid/${object.metadata.name}\",
    key: \"${item}\"}\n    - wait: object.metadata.name != \"waiting\"\n    - wait:
    object.metadata.name != \"stalled\"\n      timeout: 1s\n  finalizer:\n    actions:\n
    \     - name: unrecord\n        http: {method: DELETE, url: \"http://records.invalid/${object.metadata.name}\"}\n"
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/rules: unfinished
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
  name: calls-rules
  namespace: unfinished
  uid: 3093baa5-5049-49c1-9b3b-8037b73f3573
---
apiVersion: v1
data:
  main: |
    ---
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata:
      name: defined
    spec:
      watch: {apiVersion: unfinished.e2e.example/v1, kind: Site, namespace: unfinished}
      define: {fields: {size: integer}}
      actions: [{log: seen}]
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/rules: unfinished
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
  name: defined-rules
  namespace: unfinished
  uid: 3e66022f-352f-4524-8058-967112c8b21c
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
      watch: {apiVersion: v1, kind: ConfigMap, namespace: unfinished, name: shared}
      deleteLimit: 0
      every: 24h
      related: {list: {apiVersion: v1, kind: ConfigMap, name: list}}
      actions:
        - name: key
          forEach: commaList(related.list.data.keys)
          create:
            apiVersion: v1
            kind: Secret
            metadata: {namespace: unfinished-far, name: "key-${item}"}
            stringData: {value: "${random(8)}"}
        - name: taken
          adopt: {managers: [helm]}
          apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}, data: {a: b}}
      hooks: {deleted: [{log: gone}]}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:10Z"
  labels:
    windvane.dev/rules: unfinished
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
    time: "2027-01-04T05:38:10Z"
  name: key-rules
  namespace: unfinished
  uid: d6bda143-36fb-451d-b412-462d59fb624f
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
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
    time: "2027-01-04T05:38:12Z"
  name: late
  namespace: unfinished
  uid: 30e17d19-e3a9-4569-b2df-9f631b3adfa5
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 rrSfrjMUlOJ__-H49OOELAvl {"instance":"unfinished","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"late","uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"},"action":"copy","reclaim":"delete","owned":true,"manifest":"2IrrlZQLZxLnsNdeTR1dx0ix"}
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:12Z"
  name: late-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 30e17d19-e3a9-4569-b2df-9f631b3adfa5
  uid: 20559a84-cc3d-4ebf-9325-d0f08d4db794
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 FdGzp7YYay1CJLHUTVHW_prN {"instance":"unfinished","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"late","uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"},"action":"copy","reclaim":"delete","owned":true,"manifest":"8OVvSlaVSk1YGP6n8zlxfAmn"}
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:12Z"
  name: late-2
  namespace: unfinished
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 30e17d19-e3a9-4569-b2df-9f631b3adfa5
  uid: a5ec5c4e-d83e-45fc-ad32-2d55e3dede2b
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 UPliAcHCRVKatt0fsWdHUs9E {"instance":"unfinished","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"late","uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"},"action":"copy","reclaim":"delete","owned":true,"manifest":"TbNtSKrADphGTBwcQPoCOOyv"}
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:12Z"
  name: late-3
  namespace: unfinished
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 30e17d19-e3a9-4569-b2df-9f631b3adfa5
  uid: 7f1746c0-537e-458a-8a9b-bc67dd1aaeea
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 E-t9zJQU-2sCajTNoChZuqVR {"instance":"unfinished","rule":"bulk","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"late","uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"},"action":"copy","reclaim":"delete","owned":true,"manifest":"j1HuKyVm1FScaKqKJjZ90jBV"}
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"30e17d19-e3a9-4569-b2df-9f631b3adfa5"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:12Z"
  name: late-4
  namespace: unfinished
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: late
    uid: 30e17d19-e3a9-4569-b2df-9f631b3adfa5
  uid: 739d8e5e-986f-4f16-b8cb-242b41870c16
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 wxsR7ERWc1iFFQ9_beZ9QFXe {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"leaving","uid":"7f6bb311-197c-4aae-9409-213fdc422123"},"action":"zones.seed","item":"0889a34434e586e9","reclaim":"delete","owned":true,"key":"-_E1sWpGpecBetAgbOaNxxsj"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"7f6bb311-197c-4aae-9409-213fdc422123"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: leaving-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: leaving
    uid: 7f6bb311-197c-4aae-9409-213fdc422123
  uid: c4aaef26-8e76-4ee1-8664-d28efe54ab9e
---
apiVersion: v1
data:
  keys: x
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:10Z"
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:keys: {}
    manager: tester
    operation: Apply
    time: "2027-01-04T05:38:10Z"
  name: list
  namespace: unfinished
  uid: 74cef809-3d72-4d80-8582-28b638b7d51c
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 dVYfR5GmluhY5KdPBrWoF7lW {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"lost","uid":"394b865a-e09d-4bba-8221-753fab3b5fba"},"action":"zones.seed","item":"0889a34434e586e9","reclaim":"delete","owned":true,"key":"-_E1sWpGpecBetAgbOaNxxsj"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"394b865a-e09d-4bba-8221-753fab3b5fba"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: lost-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: lost
    uid: 394b865a-e09d-4bba-8221-753fab3b5fba
  uid: c42a33b2-4326-4fe0-add0-62451095d501
---
apiVersion: v1
data:
  main: |
    ---
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata:
      name: sleep
    spec:
      formerly: nap
      watch: {apiVersion: apps/v1, kind: Deployment, namespace: unfinished, selector: sleep}
      actions:
        - {name: scale, revert: true, subresource: scale, patch: {spec: {replicas: 0}}}
        - {name: note, revert: true, patch: {spec: {template: {metadata: {annotations: {asleep: "yes"}}}}}}
        - {name: tell, http: {method: POST, url: "http://records.invalid/asleep"}}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  labels:
    windvane.dev/rules: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: nap-rules
  namespace: unfinished
  uid: 66e0a795-6e79-4c84-949b-2fdc937eb36e
---
apiVersion: v1
data:
  first: a
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 IB63Z5CLvO7Auyc-eheO8yq_ {"instance":"unfinished","rule":"nested","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"restored-2","uid":"85db2de5-515e-48e9-a4cf-604d48036b9c"},"action":"nested","reclaim":"delete","owned":true,"manifest":"N3QM3pPKMnD6XNoFnz4HLM6C","depth":1}
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/instance: unfinished
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        .: {}
        f:first: {}
      f:metadata:
        f:annotations:
          .: {}
          f:windvane.dev/mark: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
        f:ownerReferences:
          .: {}
          k:{"uid":"85db2de5-515e-48e9-a4cf-604d48036b9c"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: nested
  namespace: unfinished
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: restored-2
    uid: 85db2de5-515e-48e9-a4cf-604d48036b9c
  uid: d944b0d5-691d-4168-a452-6941416ac62c
---
apiVersion: v1
data:
  main: |
    ---
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata:
      name: nested
    spec:
      watch: {apiVersion: v1, kind: ConfigMap, namespace: unfinished, name: restored-2}
      actions:
        - name: nested
          createOnly: [data.first]
          apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: nested}, data: {first: a}}
      hooks: {generic: [{name: report, http: {method: POST, url: "http://records.invalid/report"}}]}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:04Z"
  labels:
    windvane.dev/rules: unfinished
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
    time: "2027-01-04T05:38:04Z"
  name: nested-rules
  namespace: unfinished
  uid: b8524621-1cf9-4c4a-8d29-6c6868d0c444
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:14Z"
  name: next
  namespace: unfinished
  uid: 1b55d16a-1ee9-4386-a1a6-8b66dd544653
---
apiVersion: v1
data:
  main: |
    ---
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata:
      name: paused
    spec:
      watch: {apiVersion: v1, kind: ConfigMap, namespace: unfinished, name: list}
      finalizer: {}
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:12Z"
  labels:
    windvane.dev/rules: unfinished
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
    time: "2027-01-04T05:38:12Z"
  name: paused-rules
  namespace: unfinished
  uid: 146775eb-9541-468b-aeea-1f776fa3cab2
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 GaTxYY7IzJ7vbYE7z5SdZbsU {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"prod","uid":"ee829204-a750-402f-86c4-1c607f59a4f8"},"action":"config","reclaim":"delete","owned":true,"manifest":"rViRTLhipNxxpY4Cr-0TjfDa"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"ee829204-a750-402f-86c4-1c607f59a4f8"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: prod-one-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: prod
    uid: ee829204-a750-402f-86c4-1c607f59a4f8
  uid: 58ac78a7-7793-4211-b5fc-533337722e79
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 w9-4a7NOysChgFhNrJhjjSjn {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"prod","uid":"ee829204-a750-402f-86c4-1c607f59a4f8"},"action":"config","reclaim":"delete","owned":true,"manifest":"5euH00nxh-tQkUdrmvSXph_E"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"ee829204-a750-402f-86c4-1c607f59a4f8"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: prod-one-2
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: prod
    uid: ee829204-a750-402f-86c4-1c607f59a4f8
  uid: 68d14e04-3a38-4a8b-8730-0765b96c5d07
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 sFCLoyXnjMmX7ujsDvHHCEVg {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"refused","uid":"7fc72bd8-47ae-4658-8846-59ea8de6b973"},"action":"zones.seed","item":"0889a34434e586e9","reclaim":"delete","owned":true,"key":"-_E1sWpGpecBetAgbOaNxxsj"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"7fc72bd8-47ae-4658-8846-59ea8de6b973"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: refused-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: refused
    uid: 7fc72bd8-47ae-4658-8846-59ea8de6b973
  uid: 0b223b5b-c87e-497e-862b-1da09b7d8118
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 BnCL-3Pr6YJYOE-gOByCmGvp {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"restored","uid":"0d204354-45ca-4f60-af72-456373ef016c"},"action":"zones.seed","item":"0889a34434e586e9","reclaim":"delete","owned":true,"key":"-_E1sWpGpecBetAgbOaNxxsj"}
    windvane.dev/requested-at: "2027-01-04T05:38:05.889202419Z"
  creationTimestamp: "2027-01-04T05:38:04Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"0d204354-45ca-4f60-af72-456373ef016c"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:04Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/requested-at: {}
    manager: windvane
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: restored-2
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: restored
    uid: 0d204354-45ca-4f60-af72-456373ef016c
  uid: 85db2de5-515e-48e9-a4cf-604d48036b9c
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:37:59Z"
  name: shared
  namespace: unfinished
  uid: 5fcd5712-bbab-4cef-9ecf-d47e48d46faf
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 Qah_4SYPh_s3pWuox-lGgOdD {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"sick","uid":"3531771d-98dd-4a09-b554-389961ced5b1"},"action":"config","reclaim":"delete","owned":true,"manifest":"1seNpkfllG7C8MVl8tX-mk6g"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"3531771d-98dd-4a09-b554-389961ced5b1"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: sick-one-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: sick
    uid: 3531771d-98dd-4a09-b554-389961ced5b1
  uid: df7d1d20-3975-4580-b4b5-7ac6ebfbd7c6
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 BkQgG7FF7oboCHDc3InmOUtx {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"sick","uid":"3531771d-98dd-4a09-b554-389961ced5b1"},"action":"config","reclaim":"delete","owned":true,"manifest":"aZSBbnWnNLsm8eNA2YPOyfGU"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"3531771d-98dd-4a09-b554-389961ced5b1"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:05Z"
  name: sick-one-2
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: sick
    uid: 3531771d-98dd-4a09-b554-389961ced5b1
  uid: fe295aa1-e1af-4d15-8634-e4ea4644f5bb
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 FY0Fb8ZH0OdLpps-XFd5hNgy {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"sick","uid":"3531771d-98dd-4a09-b554-389961ced5b1"},"action":"config","reclaim":"delete","owned":true,"manifest":"F-9GiCxfveRfuGVhiv0Ch6LF"}
  creationTimestamp: "2027-01-04T05:38:08Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"3531771d-98dd-4a09-b554-389961ced5b1"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:08Z"
  name: sick-two-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: sick
    uid: 3531771d-98dd-4a09-b554-389961ced5b1
  uid: c06b1567-5fcb-402e-a4c1-fac84b0a8d64
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 BwsUGBaB1tdgV1zHZ2NnX7sK {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"sick","uid":"3531771d-98dd-4a09-b554-389961ced5b1"},"action":"config","reclaim":"delete","owned":true,"manifest":"NuEfFuedXyYdzJzq5W38f_tM"}
  creationTimestamp: "2027-01-04T05:38:08Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"3531771d-98dd-4a09-b554-389961ced5b1"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:08Z"
  name: sick-two-2
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Gadget
    name: sick
    uid: 3531771d-98dd-4a09-b554-389961ced5b1
  uid: 7966840d-cd6b-49b6-8b14-2d449baafd5a
---
apiVersion: v1
data:
  main: |
    ---
    apiVersion: windvane.dev/v1alpha1
    kind: Rule
    metadata:
      name: staged
    spec:
      watch: {apiVersion: test.example/v1, kind: Gadget, namespace: unfinished}
      rollout:
        steps: [{selector: env=dev, pause: 876000h}]
        maxUnready: 2
        timeout: 1s
        healthy: object.metadata.name != "sick" && result.ok
      vars: {version: two}
      actions:
        - name: config
          forEach: 1..2
          apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${vars.version}-${item}"}}
        - name: claim
          apply:
            apiVersion: test.example/v1
            kind: Widget
            metadata: {namespace: unfinished-far, name: "${object.metadata.name}"}
        - wait: object.metadata.name != "sick"
        - wait: object.metadata.name != "broken" || vars.version == "one"
kind: ConfigMap
metadata:
  creationTimestamp: "2027-01-04T05:38:05Z"
  labels:
    windvane.dev/rules: unfinished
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
    time: "2027-01-04T05:38:07Z"
  name: staged-rules
  namespace: unfinished
  uid: 1a8a57d4-1a69-4d6c-b47c-a7b9ad682709
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 A93LfkCmURpH9tHiOAk64qrW {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"stalled","uid":"45c43a84-189e-4f23-8535-7b7c1ab6b6c3"},"action":"zones.seed","item":"0889a34434e586e9","reclaim":"delete","owned":true,"key":"-_E1sWpGpecBetAgbOaNxxsj"}
  creationTimestamp: "2027-01-04T05:38:01Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"45c43a84-189e-4f23-8535-7b7c1ab6b6c3"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:01Z"
  name: stalled-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: stalled
    uid: 45c43a84-189e-4f23-8535-7b7c1ab6b6c3
  uid: 9937ac09-5e43-48b3-830c-a92184855550
---
apiVersion: v1
data:
  a: b
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 ZsDyU50iQh_17pJ5pO27hEmA {"instance":"unfinished","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"shared","uid":"5fcd5712-bbab-4cef-9ecf-d47e48d46faf"},"action":"taken","reclaim":"delete","owned":true,"manifest":"ORbgTvkHjY3QWEm7ZCYTwlY6","managers":"xnd-noeV9TOmPoQFhxyRxe5Q"}
  creationTimestamp: "2027-01-04T05:38:10Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"5fcd5712-bbab-4cef-9ecf-d47e48d46faf"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:10Z"
  name: taken
  namespace: unfinished
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: ConfigMap
    name: shared
    uid: 5fcd5712-bbab-4cef-9ecf-d47e48d46faf
  uid: 278717d1-856d-4cea-b5a5-a04f50c453e9
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 Egn0_GFqZRkIAedN1i2kDGuo {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"waiting","uid":"14b691b9-ac0e-4f99-90a8-a7ae49dadc7a"},"action":"zones.seed","item":"0889a34434e586e9","reclaim":"delete","owned":true,"key":"-_E1sWpGpecBetAgbOaNxxsj"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: unfinished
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
          k:{"uid":"14b691b9-ac0e-4f99-90a8-a7ae49dadc7a"}: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: waiting-1
  namespace: unfinished
  ownerReferences:
  - apiVersion: test.example/v1
    controller: true
    kind: Widget
    name: waiting
    uid: 14b691b9-ac0e-4f99-90a8-a7ae49dadc7a
  uid: e59691a9-9f29-45c9-9f24-83e9b7387266
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    windvane.dev/checkpoint: v1 49007e66-1889-408d-bfbe-46fc33451d19 2 {"keys":{"events":{"ConfigMap/unfinished":{"version":"651","time":1799041090237}},"ticks":{"rhythm":"24h0m0s","since":1799041090237,"time":1799041094730}},"nested":{"events":{"ConfigMap/unfinished":{"version":"588","time":1799041086704,"waiting":{"unfinished/restored-2":{"version":"577","time":1799041085892}}}}}}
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
    time: "2027-01-04T05:38:14Z"
  name: windvane.unfinished
  namespace: unfinished
  uid: 49007e66-1889-408d-bfbe-46fc33451d19
spec:
  acquireTime: "2027-01-04T05:38:14.730937Z"
  holderIdentity: ""
  leaseDurationSeconds: 1
  leaseTransitions: 2
  renewTime: "2027-01-04T05:38:14.730937Z"
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/mark: v1 B7fBYBzP1S4t9c1YekjMFt_D {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"broken","uid":"0b9aa7b1-7a92-4a9c-aa93-75379f9587c7"},"action":"claim","reclaim":"delete","manifest":"hzkxoADH1-S8caGh9s2MWh5z"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  generation: 1
  labels:
    windvane.dev/instance: unfinished
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
    manager: windvane/unfinished
    operation: Apply
    time: "2027-01-04T05:38:05Z"
  name: broken
  namespace: unfinished-far
  uid: 50854fb7-7d87-43ce-9c13-60888479c67a
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/mark: v1 xz05nIF5YNUDBTYO0yijNBB1 {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"prod","uid":"ee829204-a750-402f-86c4-1c607f59a4f8"},"action":"claim","reclaim":"delete","manifest":"gG_RKTX6yEY6H0jXwugQxyZF"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  generation: 1
  labels:
    windvane.dev/instance: unfinished
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
    manager: windvane/unfinished
    operation: Apply
    time: "2027-01-04T05:38:05Z"
  name: prod
  namespace: unfinished-far
  uid: a4c90e1c-a66e-4a1b-8de6-5e2c18c543f7
---
apiVersion: test.example/v1
kind: Widget
metadata:
  annotations:
    windvane.dev/mark: v1 KPLPv3dhsN2RtYy3FlTonsd5 {"instance":"unfinished","rule":"staged","parent":{"apiVersion":"test.example/v1","kind":"Gadget","namespace":"unfinished","name":"sick","uid":"3531771d-98dd-4a09-b554-389961ced5b1"},"action":"claim","reclaim":"delete","manifest":"8yR1D2V4ZtxuvrY9A5soPYfx"}
  creationTimestamp: "2027-01-04T05:38:05Z"
  generation: 1
  labels:
    windvane.dev/instance: unfinished
  managedFields:
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
    manager: windvane/unfinished
    operation: Apply
    time: "2027-01-04T05:38:05Z"
  - apiVersion: test.example/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        .: {}
        f:conditions: {}
    manager: tester
    operation: Update
    subresource: status
    time: "2027-01-04T05:38:06Z"
  name: sick
  namespace: unfinished-far
  uid: e33959c7-dae5-49ab-9d12-2789d76a9645
status:
  conditions:
  - status: "False"
    type: Ready
---
apiVersion: v1
data:
  value: Z3hxdnB5VUk=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 7DW2DzUkqE9rsGHn0rEClzyK {"instance":"unfinished","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"shared","uid":"5fcd5712-bbab-4cef-9ecf-d47e48d46faf"},"action":"key","reclaim":"delete","uid":"55763a0f-4cf4-4a4d-a458-22f1879038a1"}
  creationTimestamp: "2027-01-04T05:38:10Z"
  labels:
    windvane.dev/instance: unfinished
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
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:10Z"
  name: key-x
  namespace: unfinished-far
  uid: 55763a0f-4cf4-4a4d-a458-22f1879038a1
type: Opaque
---
apiVersion: v1
data:
  value: dTV3azNqYUc=
kind: Secret
metadata:
  annotations:
    windvane.dev/mark: v1 bGadEyVp60S3YJOwc3dgRk66 {"instance":"unfinished","rule":"keys","parent":{"apiVersion":"v1","kind":"ConfigMap","namespace":"unfinished","name":"shared","uid":"5fcd5712-bbab-4cef-9ecf-d47e48d46faf"},"action":"key","reclaim":"delete","uid":"1e35af3a-c7ca-443e-91a4-627a116280ac"}
  creationTimestamp: "2027-01-04T05:38:10Z"
  labels:
    windvane.dev/instance: unfinished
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
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:10Z"
  name: key-y
  namespace: unfinished-far
  uid: 1e35af3a-c7ca-443e-91a4-627a116280ac
type: Opaque
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 JTh3rnt9WySgPY3_hN2w9NeM {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"leaving","uid":"7f6bb311-197c-4aae-9409-213fdc422123"},"action":"remote","reclaim":"delete","manifest":"FeLPqWY8QlxeTqZsLDNN1gy4"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    windvane.dev/instance: unfinished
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
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: leaving
  namespace: unfinished-far
  uid: fd6ec622-c41f-4a06-b2bf-f14c3ecc3b8d
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 Da-S0tDT0rnO071Cqhn8Uyir {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"lost","uid":"394b865a-e09d-4bba-8221-753fab3b5fba"},"action":"remote","reclaim":"delete","manifest":"0Pl-f4QpctlepfZDbIZO_oO6"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: unfinished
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
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: lost
  namespace: unfinished-far
  uid: fff13519-7287-4aec-bbf0-1fe3ab758fec
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 FJ4k11w3D-rfmr8bj8QUyrUT {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"refused","uid":"7fc72bd8-47ae-4658-8846-59ea8de6b973"},"action":"remote","reclaim":"delete","manifest":"YgmnhuWJtvrDzThkJX7kXsPN"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: unfinished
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
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: refused
  namespace: unfinished-far
  uid: 626fd383-9302-49fb-a274-68e91a16f7ea
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 IvMb1t4WpzVWbQqFAsYB8SAi {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"restored","uid":"0d204354-45ca-4f60-af72-456373ef016c"},"action":"remote","reclaim":"delete","manifest":"VJM7ep2MXOKCT5IeNndt1ro9"}
  creationTimestamp: "2027-01-04T05:38:02Z"
  labels:
    windvane.dev/instance: unfinished
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:windvane.dev/mark: {}
        f:labels:
          f:windvane.dev/instance: {}
    manager: windvane/unfinished
    operation: Apply
    time: "2027-01-04T05:38:04Z"
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations: {}
        f:labels:
          .: {}
          f:windvane.dev/instance: {}
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:02Z"
  name: restored
  namespace: unfinished-far
  uid: 459dd5e9-e9d6-4082-b331-e5d8c2461e3e
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 4cn9Q6M9P9__dI0zBTDEO76D {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"stalled","uid":"45c43a84-189e-4f23-8535-7b7c1ab6b6c3"},"action":"remote","reclaim":"delete","manifest":"nmKVXc6X3WNMmltnXTyngCS5"}
  creationTimestamp: "2027-01-04T05:38:01Z"
  labels:
    windvane.dev/instance: unfinished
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
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:01Z"
  name: stalled
  namespace: unfinished-far
  uid: b6f6ca78-4a2d-43c7-8d65-6c68a485423f
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    windvane.dev/mark: v1 ay5yGSsPX01OHrnbMrcL6U0I {"instance":"unfinished","rule":"calls","parent":{"apiVersion":"test.example/v1","kind":"Widget","namespace":"unfinished","name":"waiting","uid":"14b691b9-ac0e-4f99-90a8-a7ae49dadc7a"},"action":"remote","reclaim":"delete","manifest":"d1_n3RA1wIyxLVNWvVc7FzKh"}
  creationTimestamp: "2027-01-04T05:38:00Z"
  labels:
    windvane.dev/instance: unfinished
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
    manager: windvane/unfinished
    operation: Update
    time: "2027-01-04T05:38:00Z"
  name: waiting
  namespace: unfinished-far
  uid: 2aef978e-8b5b-4817-b6df-853e20373615
