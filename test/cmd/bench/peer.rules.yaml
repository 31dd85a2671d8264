# The peer in the benchmark: what expert PromQL can do for pod spread with
# kube-state-metrics alone. It assumes that every workload wants zone maxSkew 1,
# as no constraint is exported, and that the label "pool" names node pools.
groups:
- name: spread
  rules:
  - record: spread:node
    expr: |
      max by (cluster, node, zone, pool) (label_replace(label_replace(kube_node_labels,
        "zone", "$1", "label_topology_kubernetes_io_zone", "(.+)"), "pool", "$1", "label_pool", "(.+)"))
  - record: spread:node_purpose_taint
    expr: |
      group by (cluster, node, key) (kube_node_spec_taint{effect=~"NoSchedule|NoExecute",
        key!~"node\\.kubernetes\\.io/.*|node\\.cloudprovider\\.kubernetes\\.io/.*|ToBeDeletedByClusterAutoscaler|karpenter\\.sh/(disrupted|unregistered)"})
  - record: spread:node_up
    expr: |
      spread:node
      and on (cluster, node) kube_node_status_condition{condition="Ready", status="true"} == 1
      unless on (cluster, node) kube_node_spec_unschedulable == 1

  # Live pods, with their direct owner and their top controller.
  - record: spread:owner
    expr: |
      group by (cluster, namespace, owner, workload, workload_type) (
        label_replace(label_replace(label_replace(kube_replicaset_owner{owner_is_controller="true"},
          "owner", "$1", "replicaset", "(.+)"), "workload", "$1", "owner_name", "(.+)"), "workload_type", "$1", "owner_kind", "(.+)"))
  - record: spread:live_pod_raw
    expr: |
      group by (cluster, namespace, pod, node, owner, created_by_kind) (label_replace(
        kube_pod_info{created_by_kind!~"DaemonSet|Job|Node|<none>|"}, "owner", "$1", "created_by_name", "(.+)"))
      unless on (cluster, namespace, pod) kube_pod_deletion_timestamp
      unless on (cluster, namespace, pod) kube_pod_status_phase{phase=~"Succeeded|Failed"} == 1
  - record: spread:live_pod
    expr: |
      group without (created_by_kind) (
        spread:live_pod_raw{created_by_kind="ReplicaSet"}
          * on (cluster, namespace, owner) group_left (workload, workload_type) spread:owner
        or on (cluster, namespace, pod)
        label_replace(label_replace(spread:live_pod_raw, "workload", "$1", "owner", "(.+)"), "workload_type", "$1", "created_by_kind", "(.+)"))
  - record: spread:owner_zone_pods_raw
    expr: |
      count by (cluster, namespace, workload, workload_type, owner, zone) (
        spread:live_pod * on (cluster, node) group_left (zone) spread:node{zone!=""})

  # Where each owner may run: nodeSelector on zone and pool, and taints it tolerates.
  - record: spread:owner_wants
    expr: |
      group by (cluster, namespace, workload, workload_type, owner, want_zone, want_pool) (
        spread:live_pod{node!=""} * on (cluster, namespace, pod) group_left (want_zone, want_pool)
        group by (cluster, namespace, pod, want_zone, want_pool) (label_replace(label_replace(kube_pod_nodeselectors,
          "want_zone", "$1", "nodeselector_topology_kubernetes_io_zone", "(.+)"), "want_pool", "$1", "nodeselector_pool", "(.+)")))
  - record: spread:owner_tolerates
    expr: |
      group by (cluster, namespace, owner, key) (
        kube_pod_tolerations{key!~"node\\.kubernetes\\.io/.*"} * on (cluster, namespace, pod) group_left (owner) spread:live_pod)
  - record: spread:node_class_now
    expr: |
      group by (cluster, zone, pool, key) (
        spread:node_purpose_taint * on (cluster, node) group_left (zone, pool) spread:node{zone!=""}
        or (spread:node{zone!=""} unless on (cluster, node) spread:node_purpose_taint))
  - record: spread:node_class
    expr: group by (cluster, zone, pool, key) (max_over_time(spread:node_class_now[24h]) or spread:expected_zone)
  # PromQL has no cross join. Number the classes' zones instead: one term per zone, up to four.
  - record: spread:zone
    expr: group by (cluster, zone) (spread:node_class)
  - record: spread:zone_slot
    expr: |
      label_replace(spread:zone{zone=~".*[a1]"}, "slot", "1", "", "") or label_replace(spread:zone{zone=~".*[b2]"}, "slot", "2", "", "")
      or label_replace(spread:zone{zone=~".*[c3]"}, "slot", "3", "", "") or label_replace(spread:zone{zone=~".*[d4]"}, "slot", "4", "", "")
  - record: spread:owner_zone_any
    expr: |
      group without (slot) (
        (label_replace(spread:owner_wants, "slot", "1", "", "") or label_replace(spread:owner_wants, "slot", "2", "", "")
         or label_replace(spread:owner_wants, "slot", "3", "", "") or label_replace(spread:owner_wants, "slot", "4", "", ""))
        * on (cluster, slot) group_left (zone) spread:zone_slot)
  - record: spread:owner_zone_eligible
    expr: |
      group by (cluster, namespace, workload, workload_type, owner, zone) (
          (spread:owner_zone_any{want_zone="", want_pool=""} and on (cluster, zone) spread:node_class{key=""})
        or (spread:owner_zone_any{want_zone="", want_pool!=""} and on (cluster, zone, want_pool)
              label_replace(spread:node_class, "want_pool", "$1", "pool", "(.+)"))
        or (spread:owner_zone_any{want_zone="", want_pool=""} and on (cluster, namespace, owner, zone) (
              (label_replace(spread:owner_tolerates, "slot", "1", "", "") or label_replace(spread:owner_tolerates, "slot", "2", "", "")
               or label_replace(spread:owner_tolerates, "slot", "3", "", "") or label_replace(spread:owner_tolerates, "slot", "4", "", ""))
              * on (cluster, slot) group_left (zone) spread:zone_slot
              and on (cluster, zone, key) spread:node_class{key!=""})))

  - record: spread:owner_zone_pods
    expr: spread:owner_zone_pods_raw or 0 * spread:owner_zone_eligible
  - record: spread:workload_zone_pods
    expr: sum without (owner) (spread:owner_zone_pods)
  - record: spread:workload_zone_skew
    expr: max without (owner) (max without (zone) (spread:owner_zone_pods) - min without (zone) (spread:owner_zone_pods))
  # Evictions needed for maxSkew 1 over the zones that are up: the greater of surplus and shortfall.
  - record: spread:usable_pods
    expr: spread:owner_zone_pods and on (cluster, zone) spread:node_up
  - record: spread:workload_min_moves
    expr: |
      sum without (owner) (max without (side) (
        label_replace(sum without (zone) (clamp_min(spread:usable_pods - ignoring (zone) group_left ceil(avg without (zone) (spread:usable_pods)), 0)), "side", "over", "", "")
        or label_replace(sum without (zone) (clamp_min(floor(avg without (zone) (spread:usable_pods)) - ignoring (zone) group_right spread:usable_pods, 0)), "side", "under", "", "")))
  - record: spread:workload_node_pods
    expr: count by (cluster, namespace, workload, workload_type, node) (spread:live_pod{node!=""})
  - record: spread:workload_placed_pods
    expr: sum without (node) (spread:workload_node_pods)
  - record: spread:workload_busiest_node_pods
    expr: max without (node) (spread:workload_node_pods)

  - alert: ZoneSkew
    expr: spread:workload_zone_skew > 1
    for: 30m
  - alert: ZoneSkewWithVolumes
    expr: |
      spread:workload_zone_skew > 1 and on (cluster, namespace, workload, workload_type)
      (spread:live_pod and on (cluster, namespace, pod) kube_pod_spec_volumes_persistentvolumeclaims_info)
    for: 30m
  - alert: SingleZone
    expr: |
      (max without (zone) (spread:workload_zone_pods) == spread:workload_placed_pods) >= 2
      and on (cluster) count by (cluster) (spread:zone) > 1
      unless on (cluster, namespace, workload, workload_type) spread:owner_wants{want_zone!=""}
    for: 30m
  - alert: PiledOnOneNode
    expr: spread:workload_busiest_node_pods >= 2 and spread:workload_busiest_node_pods / spread:workload_placed_pods > 0.5
    for: 30m
  - alert: PodsUnschedulable
    expr: |
      count by (cluster, namespace, workload, workload_type) (
        spread:live_pod and on (cluster, namespace, pod) kube_pod_status_unschedulable == 1)
    for: 15m
  - alert: ZoneDown
    expr: spread:zone unless on (cluster, zone) spread:node_up
    for: 10m
  - alert: NodesWithoutZone
    expr: count by (cluster) (spread:node{zone=""})
    for: 30m
  - alert: PDBNeverAllows
    expr: |
      kube_poddisruptionbudget_status_pod_disruptions_allowed == 0
      and kube_poddisruptionbudget_status_expected_pods > 0
      and kube_poddisruptionbudget_status_current_healthy >= kube_poddisruptionbudget_status_expected_pods
    for: 1h
  # Also true of a maxUnavailable budget whose workload is scaled to zero.
  - alert: PDBCountsNothing
    expr: kube_poddisruptionbudget_status_expected_pods == 0 and kube_poddisruptionbudget_status_desired_healthy == 0
    for: 1h
