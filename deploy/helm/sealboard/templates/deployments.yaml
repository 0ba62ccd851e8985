{{- if not .Values.accessOnly }}
{{- $name := include "sealboard.name" . }}
{{- range $part, $values := dict "web" .Values.web "polls" .Values.polls "actions" .Values.actionWorkers "beat" .Values.beat }}
{{- $isWorker := has $part (list "polls" "actions") }}
{{- $hasKubeconfig := and $isWorker $.Values.kubeconfigSecret }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $part }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "sealboard.labels" $ | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 1 $values }}
  selector:
    matchLabels: {{- include "sealboard.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $part }}
  template:
    metadata:
      labels: {{- include "sealboard.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $part }}
      annotations:
        {{- merge (dict "checksum/settings" (print (include "sealboard.settings" $) $.Values.trustedCAs | sha256sum)) $.Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "sealboard.pod" $ | nindent 6 }}
      {{- if $isWorker }}
      serviceAccountName: {{ $name }}-{{ $part }}
      {{- end }}
      automountServiceAccountToken: {{ and $isWorker $.Values.cluster.enabled }}
      terminationGracePeriodSeconds: 30
      containers:
        - name: {{ $part }}
          {{- include "sealboard.container" $ | nindent 10 }}
          {{- if $isWorker }}
          command: [sealboard, worker, {{ $part }}, --threads, {{ quote $values.threads }}, --probes, "0.0.0.0:8000"]
          {{- else if eq $part "beat" }}
          command: [sealboard, beat, --probes, "0.0.0.0:8000"]
          {{- else }}
          command: [sealboard, web, --bind, "0.0.0.0:8000"]
          lifecycle:
            # Requests keep coming until every proxy has learned that the pod is terminating.
            preStop:
              exec:
                command: [sleep, "5"]
          {{- end }}
          envFrom:
            - secretRef:
                name: {{ $.Values.existingSecret | quote }}
          env:
            - name: SEALBOARD_CONFIG
              value: /etc/sealboard/sealboard.toml
            {{- if $.Values.trustedCAs }}
            - name: SSL_CERT_FILE
              value: /etc/sealboard/ca.pem
            {{- end }}
            {{- if $hasKubeconfig }}
            - name: KUBECONFIG
              value: /etc/sealboard-clusters/config
            {{- end }}
          ports:
            - name: http
              containerPort: 8000
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 8
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 8
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 8
          resources: {{ toJson $values.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/sealboard, readOnly: true}
            {{- if $hasKubeconfig }}
            - {name: clusters, mountPath: /etc/sealboard-clusters, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
        - name: settings
          configMap:
            name: {{ $name }}
        {{- if $hasKubeconfig }}
        - name: clusters
          secret:
            secretName: {{ $.Values.kubeconfigSecret | quote }}
        {{- end }}
{{- end }}
{{- end }}
