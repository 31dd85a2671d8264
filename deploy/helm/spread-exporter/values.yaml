image:
  # No image is published. Build one with `make image`, push it and name it here.
  repository: spread-exporter
  # Empty means the chart's appVersion.
  tag: ""
  # A digest (sha256:...) takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Counters start at 0 in each process, so a second replica covers a restart or a drain.
replicas: 2
# A rollout keeps each old pod this long beside its replacement. Keep it at or above the scrape interval.
minReadySeconds: 60

# Watch only these namespaces, through a Role in each. They must exist. Empty means all.
namespaces: []
namespacesDenylist: []
zoneLabel: topology.kubernetes.io/zone
# Set this if an autoscaler can remove the last node of a zone. Without it, an
# exporter that starts while a zone is empty does not know that the zone exists.
expectedZones: []
# Node pools with expected zones of their own, each as SELECTOR:ZONES, such as "pool=spot:a,b".
expectedZonesFor: []
# The pause between forecasts of each zone's loss. Empty means 1m, and 0 switches them off.
forecastInterval: ""
# The node label that names a pool. Empty means the providers' usual ones.
poolLabel: ""
# The most nodes of each pool that cluster-autoscaler keeps, such as {main: 12}.
poolMax: {}
# Labels of workloads and of namespaces to export and to carry onto alerts, for routing.
workloadLabels: [team]
namespaceLabels: [team]
# Custom workload kinds whose labels and mute annotation are read, such as
# rollouts.v1alpha1.argoproj.io. The chart grants list and watch on each.
workloadResources: []
# Any other flags, such as --log.level=debug.
extraArgs: []

webConfig:
  # A Secret for TLS or basic auth, mounted at /etc/spread-exporter/web. Its key
  # web-config.yaml is the exporter's --web.config.file.
  secretName: ""

kubePrometheusStack:
  # The name of your kube-prometheus-stack release. It switches on each of the
  # three below that is "auto", with the label that the stack selects by.
  release: ""

serviceMonitor:
  # true, false or auto.
  enabled: auto
  labels: {}
  # The rules need a minute or less.
  interval: 30s
  # These four go into the ServiceMonitor's endpoint as they are.
  scheme: http
  tlsConfig: {}
  basicAuth: {}
  relabelings: []

prometheusRule:
  # true, false or auto.
  enabled: auto
  labels: {}
  # Changes to the defaults in files/rule-defaults.yaml. For example:
  #   statusPageURL: https://spread.example.com   # links to runbooks and workloads' pages
  #   grafanaURL: https://grafana.example.com     # links to dashboards
  #   minExcessPercent: 5
  #   maxRulesPerGroup: 20                        # for Mimir
  #   lagTolerant: true                           # for vmalert
  #   workloadNamespaceLabel: exported_namespace  # for OpenShift; the scrape and the dashboards follow it
  #   alerts:
  #     SpreadSkewSustained: {for: 1h, severity: critical}
  #     SpreadSkewMinor: {enabled: false}
  settings: {}

dashboards:
  # true, false or auto.
  enabled: auto
  # Where Grafana's sidecar looks. Empty means the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # Who may reach the metrics and the status page.
  from:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          app.kubernetes.io/name: prometheus
  # The exporter may connect only to the ports below. List the API server's own as well as its Service's.
  apiServerPorts: [443, 6443]
  # The API server's address can be a name, as on AKS. OpenShift's DNS pods listen on 5353.
  dnsPorts: [53, 5353]

# The request suits up to 20,000 pods; add 2Mi for every 1,000 more. Keep the limit at twice that or above.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 1Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
