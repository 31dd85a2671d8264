{{- $image := .Values.image }}
{{- $tag := $image.tag | default (replace "+" "_" .Chart.AppVersion) }}
{{- $lists := dict
  "namespaces" .Values.namespaces
  "namespaces-denylist" .Values.namespacesDenylist
  "expected-zones" .Values.expectedZones
  "workload-labels" .Values.workloadLabels
  "namespace-labels" .Values.namespaceLabels
  "workload-resources" .Values.workloadResources
-}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "spread-exporter.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  minReadySeconds: {{ int .Values.minReadySeconds }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "spread-exporter.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "spread-exporter.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "spread-exporter.name" . }}
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: exporter
          image: {{ empty $image.digest | ternary (print $image.repository ":" $tag) (print $image.repository "@" $image.digest) | quote }}
          imagePullPolicy: {{ $image.pullPolicy }}
          args:
            - --web.listen-address=:19737
            - --web.health-address=:19738
            {{- if .Values.webConfig.secretName }}
            - --web.config.file=/etc/spread-exporter/web/web-config.yaml
            {{- end }}
            - --zone-label={{ .Values.zoneLabel }}
            {{- range $flag, $list := $lists }}
            {{- if $list }}
            - --{{ $flag }}={{ join "," $list }}
            {{- end }}
            {{- end }}
            {{- /* get gives "" for a value that an older release's values lack, and toString keeps a 0. */}}
            {{- with get .Values "forecastInterval" | toString }}
            - --forecast-interval={{ . }}
            {{- end }}
            {{- with .Values.poolLabel }}
            - --pool-label={{ . }}
            {{- end }}
            {{- range $pool, $nodes := .Values.poolMax }}
            - {{ printf "--pool-max=%s=%d" $pool (int $nodes) | quote }}
            {{- end }}
            {{- range .Values.expectedZonesFor }}
            - {{ quote (print "--expected-zones-for=" .) }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 19737
            - name: health
              containerPort: 19738
          {{- /* The probes have a plain port of their own, which TLS and basic auth do not guard. */}}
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
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      {{- with .Values.webConfig.secretName }}
          volumeMounts:
            - name: web-config
              mountPath: /etc/spread-exporter/web
              readOnly: true
      volumes:
        - name: web-config
          secret:
            secretName: {{ quote . }}
      {{- end }}
      {{- /* Soft, so that the pod evicted from a lost zone finds a place elsewhere. */}}
      topologySpreadConstraints:
        {{- range list .Values.zoneLabel "kubernetes.io/hostname" | uniq }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "spread-exporter.selector" $ | nindent 14 }}
        {{- end }}
      {{- with $image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
