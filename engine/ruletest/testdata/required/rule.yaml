apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: required
spec:
  watch: {apiVersion: required.example.com/v1, kind: Client}
  define:
    fields:
      enabled: boolean
      host: string
      ports: "[]string"
      zone: string
    statusFields:
      message: string
      zone: string
  match: required(object.spec.enabled)
  actions:
    - name: port
      forEach: required(object.spec.ports)
      apply:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: port-${item}
        data:
          host: ${required(object.spec.host, "the host is not known yet")}
    - name: login
      create:
        apiVersion: v1
        kind: Secret
        metadata: {name: login}
        stringData:
          auth: admin:${bcrypt(random(16))}
  status:
    message: ${result.reason} ${result.message ?? ""}
    zone: ${required(object.spec.zone)}
