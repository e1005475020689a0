apiVersion: batch/v1
kind: CronJob
metadata:
  name: gc
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: quartet
              image: quartet
              args: [gc, --older-than, 30d, --json]
              env:
                - {name: NATS_PASSWORD, valueFrom: {secretKeyRef: {name: quartet, key: NATS_ADMIN_PASSWORD}}}
                - {name: QUARTET_NATS_URL, value: "nats://admin:$(NATS_PASSWORD)@nats:4222"}
