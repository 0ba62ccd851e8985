{{- define "sealboard.name" -}}
{{- ternary .Release.Name (printf "%s-sealboard" .Release.Name) (contains "sealboard" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "sealboard.selector" -}}
app.kubernetes.io/name: sealboard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sealboard.labels" -}}
{{ include "sealboard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* What the spec of every pod has. */}}
{{- define "sealboard.pod" -}}
enableServiceLinks: false
securityContext:
  {{- merge (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) (.Values.podSecurityContext | default dict) | toYaml | nindent 2 }}
{{- range $field, $value := dict "imagePullSecrets" .Values.image.pullSecrets "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations "affinity" .Values.affinity }}
{{- with $value }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container has. */}}
{{- define "sealboard.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* What each value of cluster.secrets grants, and what Sealboard then cannot see. */}}
{{- define "sealboard.access.all" -}}
{{- with .Values.cluster.namespaces -}}
Every Secret in {{ join ", " . }}. It cannot see anything in other namespaces, such as a deleted sealing key.
{{- else -}}
Every Secret, the sealing keys too. It can make every check.
{{- end }}
{{- end }}
{{- define "sealboard.access.namespaces" -}}
The Secrets in {{ join ", " .Values.cluster.secretNamespaces | default "cluster.secretNamespaces" }}. It cannot see a missing or edited Secret elsewhere, where objects are "unknown", nor a deleted sealing key.
{{- end }}
{{- define "sealboard.access.none" -}}
No Secret. It cannot see a missing or edited Secret, nor a deleted sealing key: "synced" rests only on the controller's status.
{{- end }}

{{/* The settings file. What decides permissions comes from the same values as the roles do. */}}
{{- define "sealboard.settings" -}}
{{- $settings := merge (dict "allow_actions" .Values.actions "public_url" .Values.publicUrl) (deepCopy .Values.settings) }}
{{- with .Values.cluster }}
{{- if .enabled }}
{{- $table := dict "in_cluster" true "read_only" .readOnly "probe" .probe "namespaces" .namespaces }}
{{- $_ := set $table "status_only" (eq .secrets "none") }}
{{- $_ := set $table "secret_namespaces" (ternary .secretNamespaces .namespaces (eq .secrets "namespaces")) }}
{{- /* A named controller is taken to exist, so name them only where discovery is not enough. */}}
{{- range .controllers }}
{{- if or .url (and $.Values.cluster.namespaces (ne .namespace "kube-system")) }}
{{- $_ := set $table "controllers" $.Values.cluster.controllers }}
{{- end }}
{{- end }}
{{- $_ := set $settings "clusters" (merge (dict .name $table) ($settings.clusters | default dict)) }}
{{- end }}
{{- end }}
{{- toToml $settings }}
{{- end }}
