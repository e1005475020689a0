# What every Quartet pod has in common. The kustomization merges it into each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Longer than --grace, which is a minute.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: quartet
          image: quartet
          env:
            - {name: NATS_PASSWORD, valueFrom: {secretKeyRef: {name: quartet, key: NATS_WORKER_PASSWORD}}}
            - {name: QUARTET_NATS_URL, value: "nats://worker:$(NATS_PASSWORD)@nats:4222"}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /home/quartet/.config/quartet}
      volumes:
        - {name: settings, configMap: {name: quartet}}
