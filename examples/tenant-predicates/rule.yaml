# Ten event predicates. Each rule logs the events that pass its triggers.
# Administrators, admission or impersonation changed.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: settings-changed
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      added: false
      modified: changed("spec.administrators", "spec.admission", "spec.impersonation")
      deleted: false
      generic: false
  hooks:
    added: [log: "settings-changed added ${object.metadata.name}"]
    modified: [log: "settings-changed modified ${object.metadata.name}"]
    deleted: [log: "settings-changed deleted ${object.metadata.name}"]
    generic: [log: "settings-changed generic ${object.metadata.name}"]
---
# A label is present.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: label-present
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      added: '"team" in object.metadata.labels'
      modified: labelsChanged(["team"])
      deleted: '"team" in object.metadata.labels'
      generic: false
  hooks:
    added: [log: "label-present added ${object.metadata.name}"]
    modified: [log: "label-present modified ${object.metadata.name}"]
    deleted: [log: "label-present deleted ${object.metadata.name}"]
    generic: [log: "label-present generic ${object.metadata.name}"]
---
# The labels match a selector.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: labels-matching
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      added: &gold selects("tier=gold", object)
      modified: *gold
      deleted: *gold
      generic: *gold
  hooks:
    added: [log: "labels-matching added ${object.metadata.name}"]
    modified: [log: "labels-matching modified ${object.metadata.name}"]
    deleted: [log: "labels-matching deleted ${object.metadata.name}"]
    generic: [log: "labels-matching generic ${object.metadata.name}"]
---
# The name is listed.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: names-matching
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      added: &listed object.metadata.name in ["oil", "gas"]
      modified: *listed
      deleted: *listed
      generic: *listed
  hooks:
    added: [log: "names-matching added ${object.metadata.name}"]
    modified: [log: "names-matching modified ${object.metadata.name}"]
    deleted: [log: "names-matching deleted ${object.metadata.name}"]
    generic: [log: "names-matching generic ${object.metadata.name}"]
---
# A service account is promoted by either of two labels.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: promoted-service-account
spec:
  watch:
    apiVersion: v1
    kind: ServiceAccount
    triggers:
      added: &promoted selects("example.com/owner=true", object) || selects("example.com/promoted=true", object)
      modified: labelsChanged(["example.com/owner", "example.com/promoted"])
      deleted: *promoted
      generic: false
  hooks:
    added: [log: "promoted-service-account added ${object.metadata.name}"]
    modified: [log: "promoted-service-account modified ${object.metadata.name}"]
    deleted: [log: "promoted-service-account deleted ${object.metadata.name}"]
    generic: [log: "promoted-service-account generic ${object.metadata.name}"]
---
# Someone asks for a reconcile.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: reconcile-requested
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      added: false
      modified: >-
        len(object.metadata.annotations["example.com/reconcile"]) > 0 &&
        annotationsChanged(["example.com/reconcile"])
      deleted: false
      generic: false
  hooks:
    added: [log: "reconcile-requested added ${object.metadata.name}"]
    modified: [log: "reconcile-requested modified ${object.metadata.name}"]
    deleted: [log: "reconcile-requested deleted ${object.metadata.name}"]
    generic: [log: "reconcile-requested generic ${object.metadata.name}"]
---
# The number of tenants changed.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: tenant-count-changed
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      modified: false
      generic: false
  hooks:
    added: [log: "tenant-count-changed added ${object.metadata.name}"]
    modified: [log: "tenant-count-changed modified ${object.metadata.name}"]
    deleted: [log: "tenant-count-changed deleted ${object.metadata.name}"]
    generic: [log: "tenant-count-changed generic ${object.metadata.name}"]
---
# The owners in the status changed, by kind and name, in order.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: status-owners-changed
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      added: &owned len(object.status.owners) > 0
      modified: map(object.status.owners, [.kind, .name]) != map(old.status.owners, [.kind, .name])
      deleted: *owned
      generic: *owned
  hooks:
    added: [log: "status-owners-changed added ${object.metadata.name}"]
    modified: [log: "status-owners-changed modified ${object.metadata.name}"]
    deleted: [log: "status-owners-changed deleted ${object.metadata.name}"]
    generic: [log: "status-owners-changed generic ${object.metadata.name}"]
---
# The labels changed.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: labels-updated
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      modified: labelsChanged()
      generic: false
  hooks:
    added: [log: "labels-updated added ${object.metadata.name}"]
    modified: [log: "labels-updated modified ${object.metadata.name}"]
    deleted: [log: "labels-updated deleted ${object.metadata.name}"]
    generic: [log: "labels-updated generic ${object.metadata.name}"]
---
# The labels or the annotations changed.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: metadata-updated
spec:
  watch:
    apiVersion: tenancy.example.com/v1
    kind: Tenant
    triggers:
      modified: labelsChanged() || annotationsChanged()
      generic: false
  hooks:
    added: [log: "metadata-updated added ${object.metadata.name}"]
    modified: [log: "metadata-updated modified ${object.metadata.name}"]
    deleted: [log: "metadata-updated deleted ${object.metadata.name}"]
    generic: [log: "metadata-updated generic ${object.metadata.name}"]
