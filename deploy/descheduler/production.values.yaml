# Values for the descheduler's Helm chart, with the policy of production.policy.yaml.
kind: CronJob
schedule: "*/15 * * * *"
# Nothing is evicted until this is false.
suspend: true
deschedulerPolicyAPIVersion: descheduler/v1alpha2
deschedulerPolicy:
  # Set this to 20% of the pods of the smallest namespace that it covers.
  maxNoOfPodsToEvictPerNamespace: 20
  # Bounds a pass after a zone outage, when every namespace has drifted at once.
  maxNoOfPodsToEvictTotal: 200
  profiles:
  - name: production
    pluginConfig:
    - name: DefaultEvictor
      args:
        nodeFit: true
        minReplicas: 3
        # Honours the annotation descheduler.alpha.kubernetes.io/prefer-no-eviction.
        noEvictionPolicy: Mandatory
        podProtections:
          # Do not add PodsWithoutPDB: with it, descheduler 0.36.0 evicts nothing at all.
          extraEnabled: [PodsWithPVC]
    - name: RemovePodsViolatingTopologySpreadConstraint
      args:
        # Soft constraints are the ones that drift, and are skipped unless listed.
        constraints: [DoNotSchedule, ScheduleAnyway]
        # Evicts nothing while the empty zone is down or full.
        topologyBalanceNodeFit: true
        namespaces:
          exclude: [kube-system, kube-public, kube-node-lease]
        # A workload opts in with this label on its pod template, once it has a PDB.
        labelSelector:
          matchLabels:
            spread-exporter/rebalance: "true"
    plugins:
      balance:
        enabled: [RemovePodsViolatingTopologySpreadConstraint]
