# Values for the descheduler's Helm chart, with the policy of pilot.policy.yaml.
kind: CronJob
schedule: "*/15 * * * *"
# Nothing is evicted until this is false.
suspend: true
deschedulerPolicyAPIVersion: descheduler/v1alpha2
deschedulerPolicy:
  # Set this to 10% of the namespace's pods.
  maxNoOfPodsToEvictPerNamespace: 10
  profiles:
  - name: pilot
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
          # Name the pilot's namespace.
          include: [pilot]
        # Deployments only. A pod opts out with the label spread-exporter/rebalance: "false".
        labelSelector:
          matchExpressions:
          - {key: pod-template-hash, operator: Exists}
          - {key: spread-exporter/rebalance, operator: NotIn, values: ["false"]}
    plugins:
      balance:
        enabled: [RemovePodsViolatingTopologySpreadConstraint]
