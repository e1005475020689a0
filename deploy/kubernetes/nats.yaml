apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  # Each node has a name of its own, which the routes use, and KEDA too.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: nats}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
    - {name: monitor, port: 8222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  # No node is ready until a second one is up.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nats}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10000, fsGroup: 10000}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nats}
      containers:
        - name: nats
          image: nats:2.15-alpine
          args: [--config, /etc/nats/nats.conf, --name, "$(POD)"]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: ROUTE, valueFrom: {secretKeyRef: {name: quartet, key: NATS_ROUTE_PASSWORD}}}
            - {name: WORKER, valueFrom: {secretKeyRef: {name: quartet, key: NATS_WORKER_PASSWORD}}}
            - {name: ADMIN, valueFrom: {secretKeyRef: {name: quartet, key: NATS_ADMIN_PASSWORD}}}
            - {name: PUBLISHER, valueFrom: {secretKeyRef: {name: quartet, key: NATS_PUBLISHER_PASSWORD}}}
            - {name: NATS_ROUTE_PASSWORD, value: '"$(ROUTE)"'}
            - {name: NATS_WORKER_PASSWORD, value: '"$(WORKER)"'}
            - {name: NATS_ADMIN_PASSWORD, value: '"$(ADMIN)"'}
            - {name: NATS_PUBLISHER_PASSWORD, value: '"$(PUBLISHER)"'}
            - {name: NATS_DATA, value: /data}
            - name: NATS_ROUTES
              value: >-
                ["nats://route:$(ROUTE)@nats-0.nats:6222",
                "nats://route:$(ROUTE)@nats-1.nats:6222",
                "nats://route:$(ROUTE)@nats-2.nats:6222"]
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: 8222}
            initialDelaySeconds: 30
          # A node is ready once it has caught up, so a rolling update never loses the quorum.
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          volumeMounts:
            - {name: settings, mountPath: /etc/nats}
            - {name: data, mountPath: /data}
      volumes:
        - {name: settings, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 32Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
