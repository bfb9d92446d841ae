apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: migration
spec:
  steps:
    - name: the database comes first
      give:
        Backend orders/api: {spec: {image: "api:1"}}
      expect:
        Database orders/api: (present)
        Job orders/api-migrate: (absent)
        Backend orders/api: {status: {conditions: [{type: Ready, message: the database is starting}]}}

    - name: then the migration
      give:
        Database orders/api: {status: {conditions: [{type: Ready, status: "True"}]}}
      expect:
        Job orders/api-migrate:
          spec: {template: {spec: {containers: [{image: "api:1", args: [migrate]}]}}}
        Deployment orders/api: (absent)

    - name: then the application
      give:
        Job orders/api-migrate:
          status:
            startTime: ${now()}
            completionTime: ${now()}
            succeeded: 1
            conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
      expect:
        Deployment orders/api: {spec: {template: {spec: {containers: [image: "api:1"]}}}}

    - name: a new image is migrated before it runs
      give:
        Backend orders/api: {spec: {image: "api:2"}}
      expect:
        Job orders/api-migrate: {metadata: {uid: (changed)}}
        Deployment orders/api: (unchanged)

    - name: a failed migration keeps the old application
      give:
        Job orders/api-migrate:
          status:
            startTime: ${now()}
            conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]
      errors: [the migration to api:2 failed]
      expect:
        Deployment orders/api: (unchanged)

    - name: the database outlives the Backend
      delete: [Backend orders/api]
      expect:
        Deployment orders/api: (absent)
        Database orders/api: (present)
