# Manages a record in an external DNS service for each labelled load balancer.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: external-registration
spec:
  watch:
    apiVersion: v1
    kind: Service
    selector: example.com/dns=true
  related:
    account:
      apiVersion: v1
      kind: Secret
      namespace: dns-system
      name: dns-account
  vars:
    # The host is derived from the Service's name and namespace, so no tenant can claim another tenant's host.
    host: ${object.metadata.name}.${object.metadata.namespace}.apps.example
    address: ${object.status.loadBalancer.ingress[0].ip}
    headers:
      Authorization: Bearer ${secret(related.account, "token")}
  actions:
    - wait: vars.address != nil
      message: the load balancer has no address
    - name: record
      http:
        method: POST
        url: https://dns.example/records
        headers: ${vars.headers}
        json:
          host: ${vars.host}
        key: ${vars.host}
        save: response.json.id
    - name: address
      http:
        method: PUT
        url: https://dns.example/records/${actions.record}
        headers: ${vars.headers}
        json:
          address: ${vars.address}
  finalizer:
    timeout: 1h
    actions:
      - name: unregister
        when: actions.record != nil
        http:
          method: DELETE
          url: https://dns.example/records/${actions.record}
          headers: ${vars.headers}
          expect: [200, 204, 404]
