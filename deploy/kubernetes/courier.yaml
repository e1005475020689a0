# The courier has the forge's token, and no model's key. Its volume holds the mirrors, in which
# the work of a failed issue is kept.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: courier
  labels: {app.kubernetes.io/name: quartet}
spec:
  serviceName: courier
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: courier}
  template:
    metadata:
      labels: {app.kubernetes.io/component: courier}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      containers:
        - name: quartet
          args: [worker, coordinator, courier, --metrics, ":9090", --json]
          env:
            - {name: GITHUB_TOKEN, valueFrom: {secretKeyRef: {name: quartet, key: GITHUB_TOKEN, optional: true}}}
          ports: [{name: metrics, containerPort: 9090}]
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            failureThreshold: 12
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          volumeMounts:
            - {name: state, mountPath: /var/lib/quartet}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
