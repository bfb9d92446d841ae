# Gives each SubnetClaim the first subnet of its pool that overlaps that of no other claim.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: subnet-pool
spec:
  watch:
    apiVersion: network.example.com/v1
    kind: SubnetClaim
  define:
    fields:
      pool: string | required immutable
      prefixLength: integer | default=24 immutable
    statusFields:
      subnet: string
    columns:
      - {name: Subnet, jsonPath: .status.subnet}
  # Two passes at once would both find the same subnet free.
  flow:
    serial: true
  related:
    pool:
      apiVersion: network.example.com/v1
      kind: SubnetPool
      name: ${object.spec.pool}
    claims:
      apiVersion: network.example.com/v1
      kind: SubnetClaim
      namespace: "*"
      fields:
        spec.pool: ${object.spec.pool}
  vars:
    taken: ${map(related.claims, .status.subnet)}
    # A claim that has a subnet keeps it, and looks nothing up.
    subnet: ${object.status.subnet ?? cidrFree(related.pool.spec.cidr, object.spec.prefixLength, vars.taken)}
  actions:
    - wait: vars.subnet != nil
      message: the pool ${object.spec.pool} has no free subnet
  status:
    subnet: ${vars.subnet}
