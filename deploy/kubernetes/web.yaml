# kubectl -n quartet port-forward deployment/web 4280
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app.kubernetes.io/name: quartet}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/component: web}
    spec:
      containers:
        - name: quartet
          args: [ui, --http, ":4280"]
          env:
            - {name: QUARTET_WEB_TOKEN, valueFrom: {secretKeyRef: {name: quartet, key: QUARTET_WEB_TOKEN}}}
            - {name: GITHUB_TOKEN, valueFrom: {secretKeyRef: {name: quartet, key: GITHUB_TOKEN, optional: true}}}
          readinessProbe:
            httpGet: {path: /static/icon.svg, port: 4280}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
