# What differs between the environments. A name that one of them lacks, or misspells, is a load error.
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata:
  name: staging
spec:
  vars:
    domain: staging.apps.example
    issuer: internal-ca
    minReplicas: 1
---
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata:
  name: production
spec:
  vars:
    domain: apps.example
    issuer: public-ca
    minReplicas: 2
---
# The settings of one object. It is in production unless it has the label env=staging.
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata:
  name: settings
spec:
  use: [staging, production]
  vars:
    isStaging: ${object.metadata.labels.env == "staging"}
    domain: "${vars.isStaging ? staging.domain : production.domain}"
    issuer: "${vars.isStaging ? staging.issuer : production.issuer}"
    minReplicas: "${vars.isStaging ? staging.minReplicas : production.minReplicas}"
