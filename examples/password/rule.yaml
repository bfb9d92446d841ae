# Creates a Secret with a random value for each Password, and rotates it.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: password
spec:
  watch:
    apiVersion: secrets.example.com/v1
    kind: Password
  define:
    fields:
      length: integer | default=32 minimum=16 maximum=256
      rotateAfter: string | pattern="^[1-9][0-9]*[hdw]$"
      version: integer | default=1 description="Change it to rotate now."
  actions:
    - name: secret
      key: ${object.spec.version}
      create:
        apiVersion: v1
        kind: Secret
        metadata:
          name: ${object.metadata.name}
          annotations:
            example.com/generated-at: ${now()}
        stringData:
          password: ${random(object.spec.length)}
    # Deleting the Secret rotates it, because the action above then recreates it with a new value.
    - when: >-
        object.spec.rotateAfter != nil &&
        elapsed(actions.secret.metadata.annotations["example.com/generated-at"], object.spec.rotateAfter)
      delete: actions.secret
