# spread-exporter.yaml and servicemonitor.yaml come from the chart; `make generate` writes them.
# Name this folder as a resource of your own kustomization to set the image or patch the rest.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - spread-exporter.yaml
