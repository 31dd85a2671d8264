{{- define "spread-exporter.namespacedRules" -}}
{{ include "spread-exporter.namespacedKinds" . }}
- apiGroups: [""]
  resources: [events, replicationcontrollers]
  verbs: [list, watch]
{{- range .Values.workloadResources }}
{{- $parts := splitn "." 3 . }}
- apiGroups: [{{ quote $parts._2 }}]
  resources: [{{ quote $parts._0 }}]
  verbs: [list, watch]
{{- end }}
{{- end }}

{{- $name := include "spread-exporter.name" . }}
{{- $namespaces := .Values.namespaces | default list }}
{{- range .Values.namespacesDenylist }}{{ $namespaces = without $namespaces . }}{{ end }}
{{- if and .Values.namespaces (not $namespaces) }}
{{- fail "namespacesDenylist: it holds every one of namespaces, so nothing would be watched" }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "spread-exporter.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "spread-exporter.labels" . | nindent 4 }}
rules:
  {{- include "spread-exporter.clusterKinds" . | nindent 2 }}
  {{- if not $namespaces }}
  {{- include "spread-exporter.namespacedRules" . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "spread-exporter.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ quote .Release.Namespace }}
{{- range $namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "spread-exporter.labels" $ | nindent 4 }}
rules:
  {{- include "spread-exporter.namespacedRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "spread-exporter.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
