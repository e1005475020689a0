# It needs KEDA, an image that you have built and named below, and the secrets:
#   kubectl create namespace quartet
#   kubectl -n quartet create secret generic quartet --from-env-file=deploy/.env
#   kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: quartet
resources:
  - kubernetes/nats.yaml
  - kubernetes/agents.yaml
  - kubernetes/courier.yaml
  - kubernetes/web.yaml
  - kubernetes/gc.yaml
configMapGenerator:
  - {name: nats, files: [nats/nats.conf]}
  - {name: quartet, files: [config.yaml]}
images:
  - {name: quartet, newName: registry.example.com/quartet, newTag: latest}
patches:
  - path: kubernetes/pod.yaml
    target: {labelSelector: app.kubernetes.io/name=quartet, kind: Deployment|StatefulSet}
