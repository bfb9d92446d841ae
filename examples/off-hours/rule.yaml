# Scales labelled workloads to zero at night and on weekends, and restores their replicas afterwards.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: off-hours
spec:
  watch:
    - {apiVersion: apps/v1, kind: Deployment, selector: example.com/off-hours=true}
    - {apiVersion: apps/v1, kind: StatefulSet, selector: example.com/off-hours=true}
  actions:
    - name: sleep
      when: between("0 19 * * MON-FRI", "0 7 * * MON-FRI", "Europe/Berlin")
      revert: true
      patch:
        spec:
          replicas: 0
