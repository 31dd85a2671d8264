---
# Source: spread-exporter/templates/pdb.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spread-exporter
  namespace: "spread-exporter"
  labels:
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/instance: "spread-exporter"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: spread-exporter
      app.kubernetes.io/instance: "spread-exporter"

---
# Source: spread-exporter/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spread-exporter
  namespace: "spread-exporter"
  labels:
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/instance: "spread-exporter"
    app.kubernetes.io/version: "0.1.0"

---
# Source: spread-exporter/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: spread-exporter
  labels:
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/instance: "spread-exporter"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: ["node.k8s.io"]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [csinodes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims, services, resourcequotas, limitranges]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [replicasets, deployments, statefulsets, controllerrevisions]
    verbs: [list, watch]
  - apiGroups: ["autoscaling"]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: ["policy"]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events, replicationcontrollers]
    verbs: [list, watch]

---
# Source: spread-exporter/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: spread-exporter
  labels:
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/instance: "spread-exporter"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: spread-exporter
subjects:
  - kind: ServiceAccount
    name: spread-exporter
    namespace: "spread-exporter"

---
# Source: spread-exporter/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: spread-exporter
  namespace: "spread-exporter"
  labels:
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/instance: "spread-exporter"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/instance: "spread-exporter"
  ports:
    - name: metrics
      port: 19737
      targetPort: metrics

---
# Source: spread-exporter/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spread-exporter
  namespace: "spread-exporter"
  labels:
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/instance: "spread-exporter"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  minReadySeconds: 60
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: spread-exporter
      app.kubernetes.io/instance: "spread-exporter"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: spread-exporter
        app.kubernetes.io/name: spread-exporter
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: spread-exporter
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: exporter
          image: "spread-exporter:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --web.listen-address=:19737
            - --web.health-address=:19738
            - --zone-label=topology.kubernetes.io/zone
            - --namespace-labels=team
            - --workload-labels=team
          ports:
            - name: metrics
              containerPort: 19737
            - name: health
              containerPort: 19738
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      topologySpreadConstraints:
        - topologyKey: "topology.kubernetes.io/zone"
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: spread-exporter
              app.kubernetes.io/instance: "spread-exporter"
        - topologyKey: "kubernetes.io/hostname"
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: spread-exporter
              app.kubernetes.io/instance: "spread-exporter"
      nodeSelector:
        kubernetes.io/os: linux
