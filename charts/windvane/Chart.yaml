apiVersion: v2
name: windvane
description: A generic Kubernetes operator that runs YAML rules
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [operator, controller, automation]
annotations:
  licenses: Apache-2.0
