package objects

import (
	"fmt"
	"strings"
)

// CRD returns the YAML of a CRD that serves v1, has a status subresource and preserves unknown fields. Its plural is
// the kind plus "s". The scope is Namespaced or Cluster.
func CRD(group, kind, scope string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  names: {kind: %[2]s, plural: %[3]s}
  scope: %[4]s
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
`, group, kind, strings.ToLower(kind)+"s", scope)
}
