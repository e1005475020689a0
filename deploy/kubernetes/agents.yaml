# The agents have the models' keys, and no way to any repository. KEDA sets their number.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agents
  labels: {app.kubernetes.io/name: quartet}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: agents}
  template:
    metadata:
      labels: {app.kubernetes.io/component: agents}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      containers:
        - name: quartet
          args: [worker, coder, reviewer, qa, advisor, --slots, "4", --metrics, ":9090", --json]
          env:
            - {name: ANTHROPIC_API_KEY, valueFrom: {secretKeyRef: {name: quartet, key: ANTHROPIC_API_KEY, optional: true}}}
            - {name: OPENAI_API_KEY, valueFrom: {secretKeyRef: {name: quartet, key: OPENAI_API_KEY, optional: true}}}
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
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
---
# A queue's lag is its waiting jobs and its taken ones. The threshold equals --slots, so there is
# a slot for each job of the busiest role. A pod that is scaled away hands its steps over.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: agents
spec:
  scaleTargetRef: {name: agents}
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: nats-jetstream
      metadata: &queue
        natsServerMonitoringEndpoint: nats.quartet.svc.cluster.local:8222
        account: QUARTET
        stream: QUARTET_LOG
        lagThreshold: "4"
        consumer: coder
    - {type: nats-jetstream, metadata: {<<: *queue, consumer: reviewer}}
    - {type: nats-jetstream, metadata: {<<: *queue, consumer: qa}}
    - {type: nats-jetstream, metadata: {<<: *queue, consumer: advisor}}
