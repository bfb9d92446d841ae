apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: subnet-pool
spec:
  steps:
    - name: claims that arrive together get different subnets
      restart: true
      give:
        SubnetPool main: {spec: {cidr: 10.42.0.0/23}}
        SubnetClaim subnet-shop/a: {spec: {pool: main}}
        SubnetClaim subnet-blog/b: {spec: {pool: main}}
      assert:
        - >-
          sort([objects["SubnetClaim subnet-shop/a"].status.subnet ?? "",
          objects["SubnetClaim subnet-blog/b"].status.subnet ?? ""]) == ["10.42.0.0/24", "10.42.1.0/24"]

    - name: a claim waits while the pool is used up
      give:
        SubnetClaim subnet-shop/c: {spec: {pool: main}}
      expect:
        SubnetClaim subnet-shop/c:
          status: {subnet: (absent), conditions: [{reason: Waiting}]}

    - name: it gets the subnet of a claim that is deleted
      delete: [SubnetClaim subnet-shop/a]
      expect:
        SubnetClaim subnet-shop/c: {status: {subnet: (present)}}
        SubnetClaim subnet-blog/b: {status: {subnet: (unchanged)}}
      assert:
        - objects["SubnetClaim subnet-shop/c"].status.subnet != objects["SubnetClaim subnet-blog/b"].status.subnet
