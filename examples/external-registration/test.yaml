apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: external-registration
spec:
  steps:
    - name: nothing is sent before there is an address
      http:
        POST https://dns.example/records: {status: 201, json: {id: r-7}}
        PUT https://dns.example/records/r-7: {}
      give:
        Secret dns-system/dns-account: {stringData: {token: s3cret}}
        Service dns-shop/web:
          metadata: {labels: {example.com/dns: "true"}}
          spec: {type: LoadBalancer, ports: [port: 443]}
      requests: []

    - name: the record is made
      give:
        Service dns-shop/web: {status: {loadBalancer: {ingress: [ip: 192.0.2.1]}}}
      requests:
        - POST https://dns.example/records:
            headers: {Authorization: Bearer s3cret}
            json: {host: web.dns-shop.apps.example}
        - PUT https://dns.example/records/r-7:
            json: {address: 192.0.2.1}

    - name: a restart sends nothing
      restart: true
      requests: []

    - name: a new address updates the same record
      give:
        Service dns-shop/web: {status: {loadBalancer: {ingress: [ip: 192.0.2.2]}}}
      requests:
        - PUT https://dns.example/records/r-7:
            json: {address: 192.0.2.2}

    - name: the Service stays while the record cannot be removed
      http:
        DELETE https://dns.example/records/r-7: {status: 503}
      delete: [Service dns-shop/web]
      errors: ["503"]
      expect:
        Service dns-shop/web: (present)

    - name: then both go
      http:
        DELETE https://dns.example/records/r-7: {status: 204}
      advance: 1m
      requests: [DELETE https://dns.example/records/r-7]
      expect:
        Service dns-shop/web: (absent)
