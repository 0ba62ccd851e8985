{{- if not .Values.accessOnly }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "sealboard.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sealboard.labels" . | nindent 4 }}
data:
  sealboard.toml: | {{- include "sealboard.settings" . | nindent 4 }}
  {{- with .Values.trustedCAs }}
  ca.pem: {{ quote . }}
  {{- end }}
{{- end }}
