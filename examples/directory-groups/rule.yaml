# Lets the members of a directory's group work in each namespace that is labelled with that group.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: directory-groups
spec:
  watch:
    apiVersion: v1
    kind: Namespace
    selector: example.com/directory-group
  every: 10m
  related:
    client:
      apiVersion: v1
      kind: Secret
      namespace: directory-system
      name: directory-client
  actions:
    - name: members
      http:
        url: https://directory.example/groups/${object.metadata.labels["example.com/directory-group"]}/members
        auth:
          oauth2:
            tokenURL: https://login.example/token
            clientID: ${secret(related.client, "id")}
            clientSecret: ${secret(related.client, "secret")}
            scopes: [groups.read]
        pages:
          next: response.json.nextCursor
          param: cursor
        save: response.json.members
    - name: binding
      apply:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata:
          name: directory-group
          namespace: ${object.metadata.name}
        roleRef:
          apiGroup: rbac.authorization.k8s.io
          kind: ClusterRole
          name: edit
        # The prefix keeps the directory from naming a service account. Sorting makes its order irrelevant.
        subjects: >-
          ${actions.members | map(.email) | sort()
          | map(({apiGroup: "rbac.authorization.k8s.io", kind: "User", name: "oidc:" + #}))}
