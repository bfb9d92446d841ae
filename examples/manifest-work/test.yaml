apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: manifest-work
spec:
  clusters:
    spoke: {namespaces: [work-hub]}
  steps:
    - name: the manifests are applied on the spoke
      give:
        Namespace work-edge in cluster spoke: {}
        Work work-hub/app:
          spec:
            cluster: spoke
            orphans: [{kind: ConfigMap, namespace: work-edge, name: kept}]
            manifests:
              - &held {apiVersion: v1, kind: ConfigMap, metadata: {namespace: work-edge, name: held}, data: {a: b}}
              - &kept {apiVersion: v1, kind: ConfigMap, metadata: {namespace: work-edge, name: kept}}
              - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: work-edge, name: spare}}
      expect:
        ConfigMap work-edge/held in cluster spoke: {data: {a: b}}
        Work work-hub/app:
          metadata: {finalizers: [(present)]}
          status:
            applied:
              - name: held
                uid: ${objects["ConfigMap work-edge/held in cluster spoke"].metadata.uid}
              - name: kept
              - name: spare

    - name: a manifest is dropped while the engine is down
      restart: true
      give:
        Work work-hub/app: {spec: {manifests: [*held, *kept]}}
      expect:
        ConfigMap work-edge/spare in cluster spoke: (absent)
        ConfigMap work-edge/held in cluster spoke: (unchanged)

    - name: a Work in another namespace may not use the spoke
      give:
        Work work-other/app:
          spec:
            cluster: spoke
            manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: work-edge, name: stray}}]
      errors: [windvane.dev/namespaces]
      expect:
        ConfigMap work-edge/stray in cluster spoke: (absent)

    - name: the Work stays until its objects are really gone
      give:
        ConfigMap work-edge/held in cluster spoke: {metadata: {finalizers: [example.com/hold]}}
      delete: [Work work-hub/app]
      expect:
        ConfigMap work-edge/held in cluster spoke: {metadata: {deletionTimestamp: (present)}}
        Work work-hub/app: (present)

    - name: then it goes, and the orphan stays
      give:
        ConfigMap work-edge/held in cluster spoke: {metadata: {finalizers: null}}
      expect:
        Work work-hub/app: (absent)
        ConfigMap work-edge/kept in cluster spoke: (present)
