# alertmanager.yaml, as values for kube-prometheus-stack. Replace the teams and the webhooks.
# Helm replaces a list whole, so each list here starts with the stack's own defaults.
# If your values already have these lists, add the rest to them and do not pass this file.
alertmanager:
  config:
    route:
      receiver: "null"
      routes:
        - matchers: [alertname="Watchdog"]
          receiver: "null"
        - matchers: [alertname=~"Spread.+"]
          receiver: platform
          # One notification lists all the workloads of a namespace that share an alert.
          # On OpenShift, a workload's namespace is in exported_namespace.
          group_by: [cluster, namespace, exported_namespace, alertname]
          group_wait: 30s
          group_interval: 5m
          repeat_interval: 12h
          routes:
            # These are for the dashboards. For pools of fixed size, make SpreadNoRoomForZoneLoss a warning in the rules' settings.
            - matchers: [alertname=~"Spread.+", severity="info"]
              receiver: nobody
            # A workload's own label comes before its namespace's.
            - matchers: [label_team="storefront"]
              receiver: storefront
            - matchers: [label_team="payments"]
              receiver: payments
            - matchers: [namespace_label_team="storefront"]
              receiver: storefront
            - matchers: [namespace_label_team="payments"]
              receiver: payments

    inhibit_rules:
      - source_matchers: [severity="critical"]
        target_matchers: [severity=~"warning|info"]
        equal: [namespace, alertname]
      - source_matchers: [severity="warning"]
        target_matchers: [severity="info"]
        equal: [namespace, alertname]
      - source_matchers: [alertname="InfoInhibitor"]
        target_matchers: [severity="info"]
        equal: [namespace]
      - target_matchers: [alertname="InfoInhibitor"]
      # A lost zone skews every workload, and only the platform team can mend it.
      - source_matchers: [alertname="SpreadZoneUnavailable"]
        target_matchers: [alertname=~"SpreadAwaitingCapacity|SpreadSingleZone|SpreadSingleNode|SpreadSkewMinor|SpreadWebhookInOneZone"]
        equal: [cluster]
      - source_matchers: [alertname="SpreadZoneUnavailable"]
        target_matchers: [alertname="SpreadConstraintIneffective", finding=~"too_few_domains|no_matching_node"]
        equal: [cluster]
      # With one zone gone, the loss of the next is everyone's risk.
      - source_matchers: [alertname="SpreadZoneUnavailable"]
        target_matchers: [alertname=~"SpreadWontSurviveZoneLoss|SpreadNoRoomForZoneLoss|SpreadScaleUpBlocked"]
        equal: [cluster]
      # One rebalance mends them all, and that is the platform team's to run.
      - source_matchers: [alertname="SpreadSharedDrift"]
        target_matchers: [alertname=~"SpreadSkewSustained|SpreadZoneImbalance"]
        equal: [cluster]
      # This says what the same placement would cost.
      - source_matchers: [alertname="SpreadWontSurviveZoneLoss"]
        target_matchers:
          - alertname=~"SpreadSkewSustained|SpreadPinnedByVolumes|SpreadSingleZone|SpreadSingleNode|SpreadNodeConcentration|SpreadZoneImbalance"
        equal: [cluster, namespace, exported_namespace, workload, workload_type]
      # These say why the pods share one zone.
      - source_matchers: [alertname=~"SpreadSkewSustained|SpreadAwaitingCapacity|SpreadPinnedByVolumes"]
        target_matchers: [alertname="SpreadSingleZone"]
        equal: [cluster, namespace, exported_namespace, workload, workload_type]
      # These say why the rebalance that would mend the skew does not.
      - source_matchers: [alertname=~"SpreadRebalanceBlockedByPDB|SpreadEvictionsNotConverging"]
        target_matchers: [alertname="SpreadSkewSustained"]
        equal: [cluster, namespace, exported_namespace, workload, workload_type]
      # No eviction would help, so the budget is beside the point.
      - source_matchers: [alertname="SpreadPinnedByVolumes"]
        target_matchers: [alertname="SpreadRebalanceBlockedByPDB"]
        equal: [cluster, namespace, exported_namespace, workload, workload_type]
      # The same waiting pods, which also use up the budget.
      - source_matchers: [alertname="SpreadEvictedPodsNotReplaced"]
        target_matchers: [alertname=~"SpreadPodsBlocked|SpreadPodsUnplaceable|SpreadRebalanceBlockedByPDB"]
        equal: [cluster, namespace, exported_namespace, workload, workload_type]
      - source_matchers: [alertname="SpreadExporterDown"]
        target_matchers: [alertname="SpreadExporterStale"]
        equal: [cluster, job, shard]

    receivers:
      - name: "null"
      - name: nobody
      - name: platform
        webhook_configs:
          - url: http://127.0.0.1:5001/platform
      - name: storefront
        webhook_configs:
          - url: http://127.0.0.1:5001/storefront
      - name: payments
        webhook_configs:
          - url: http://127.0.0.1:5001/payments
