apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: password
spec:
  steps:
    - name: a password is generated
      give:
        Password vault/db: {spec: {length: 24, rotateAfter: 30d}}
        Password vault/fixed: {spec: {}}
      assert:
        - len(secret(objects["Secret vault/db"], "password")) == 24
        - len(secret(objects["Secret vault/fixed"], "password")) == 32

    - name: it lasts through a restart
      restart: true
      advance: 29d
      expect:
        Secret vault/db: (unchanged)

    - name: it is rotated on time
      advance: 1d
      expect:
        Secret vault/db: {data: {password: (changed)}}
        Secret vault/fixed: (unchanged)

    - name: it is rotated on request
      give:
        Password vault/fixed: {spec: {version: 2}}
      expect:
        Secret vault/fixed: {data: {password: (changed)}}

    - name: a Secret that was there before is never rotated
      give:
        Secret vault/theirs: {stringData: {password: precious}}
        Password vault/theirs: {spec: {rotateAfter: 1h}}
      advance: 2h
      errors: [Secret vault/theirs]
      expect:
        Secret vault/theirs: {stringData: {password: precious}}
