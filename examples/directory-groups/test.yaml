apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: directory-groups
spec:
  steps:
    - name: the members on all pages are bound
      http:
        POST https://login.example/token: {json: {access_token: t-1, expires_in: 86400}}
        GET https://directory.example/groups/shop/members:
          json: {members: [email: kim@example.com], nextCursor: c2}
        GET https://directory.example/groups/shop/members?cursor=c2:
          json: {members: [email: ada@example.com]}
      give:
        Secret directory-system/directory-client: {stringData: {id: windvane, secret: s3cret}}
        Namespace directory-shop: {metadata: {labels: {example.com/directory-group: shop}}}
      requests:
        - POST https://login.example/token:
            body: grant_type=client_credentials&scope=groups.read
        - GET https://directory.example/groups/shop/members:
            headers: {Authorization: Bearer t-1}
        - GET https://directory.example/groups/shop/members?cursor=c2:
            headers: {Authorization: Bearer t-1}
      expect:
        RoleBinding directory-shop/directory-group:
          subjects: [name: "oidc:ada@example.com", name: "oidc:kim@example.com"]

    - name: the next look uses the same token, and writes nothing
      advance: 10m
      requests:
        - GET https://directory.example/groups/shop/members
        - GET https://directory.example/groups/shop/members?cursor=c2
      expect:
        RoleBinding directory-shop/directory-group: (unchanged)

    - name: nobody loses access while the second page fails
      http:
        GET https://directory.example/groups/shop/members?cursor=c2: {json: {error: busy}}
      advance: 10m
      errors: [page 2]
      expect:
        RoleBinding directory-shop/directory-group: (unchanged)

    - name: a member who has left loses access
      http:
        GET https://directory.example/groups/shop/members: {json: {members: [email: kim@example.com]}}
      advance: 10m
      expect:
        RoleBinding directory-shop/directory-group:
          subjects: [name: "oidc:kim@example.com"]

    - name: a restart needs a new token
      http:
        POST https://login.example/token: {json: {access_token: t-2, expires_in: 86400}}
      restart: true
      requests:
        - POST https://login.example/token
        - GET https://directory.example/groups/shop/members:
            headers: {Authorization: Bearer t-2}
      expect:
        RoleBinding directory-shop/directory-group: (unchanged)

    - name: the last member leaves
      http:
        GET https://directory.example/groups/shop/members: {json: {members: []}}
      advance: 10m
      expect:
        RoleBinding directory-shop/directory-group: {subjects: (absent)}
