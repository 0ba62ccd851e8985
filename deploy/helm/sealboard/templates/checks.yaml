{{- /* Values that the schema allows one by one, but that cannot work together. */}}
{{- $cluster := .Values.cluster }}
{{- if and (not .Values.accessOnly) (not .Values.existingSecret) }}
{{- fail "set existingSecret to a Secret with SEALBOARD_DATABASE_URL, SEALBOARD_BROKER_URL and SEALBOARD_SECRET_KEY" }}
{{- end }}
{{- range $setting, $home := dict "database_url" "existingSecret" "broker_url" "existingSecret" "secret_key" "existingSecret" "allow_actions" "actions" "public_url" "publicUrl" }}
{{- if hasKey $.Values.settings $setting }}
{{- fail (printf "settings.%s belongs in %s" $setting $home) }}
{{- end }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.publicUrl) }}
{{- fail "ingress.enabled needs publicUrl, which gives its host and path" }}
{{- end }}
{{- if and (not $cluster.enabled) (or .Values.accessOnly (not .Values.kubeconfigSecret)) }}
{{- fail "cluster.enabled=false leaves nothing to read: it needs kubeconfigSecret, and cannot go with accessOnly" }}
{{- end }}
{{- if and .Values.kubeconfigSecret $cluster.enabled (not .Values.settings.clusters) }}
{{- fail "name the clusters of kubeconfigSecret in settings.clusters" }}
{{- end }}
{{- if $cluster.enabled }}
{{- if not $cluster.secrets }}
{{- $choices := list "choose which Secrets Sealboard may list. It asks only for their metadata, but its token could read them." }}
{{- range list "all" "namespaces" "none" }}
{{- $choices = append $choices (printf "  --set cluster.secrets=%s\n      %s" . (include (print "sealboard.access." .) $)) }}
{{- end }}
{{- fail (join "\n" $choices) }}
{{- end }}
{{- if hasKey (.Values.settings.clusters | default dict) $cluster.name }}
{{- fail (printf "settings.clusters.%s has the name of this cluster, which `cluster` sets up" $cluster.name) }}
{{- end }}
{{- if or .Values.settings.contexts .Values.settings.all_contexts }}
{{- fail "settings.contexts and settings.all_contexts would leave this cluster out: use settings.clusters" }}
{{- end }}
{{- if ne (eq $cluster.secrets "namespaces") (not (empty $cluster.secretNamespaces)) }}
{{- fail "cluster.secrets=namespaces and cluster.secretNamespaces go together" }}
{{- end }}
{{- range $cluster.controllers }}
{{- if has .namespace $cluster.secretNamespaces }}
{{- fail (printf "cluster.secretNamespaces includes %s, which holds the sealing keys. To grant that, set cluster.secrets=all" .namespace) }}
{{- end }}
{{- end }}
{{- range $cluster.secretNamespaces }}
{{- if and $cluster.namespaces (not (has . $cluster.namespaces)) }}
{{- fail (printf "cluster.secretNamespaces includes %s, which cluster.namespaces leaves out" .) }}
{{- end }}
{{- end }}
{{- range without .Values.actions "resync" }}
{{- if and (eq $cluster.secrets "none") (not $cluster.readOnly) }}
{{- fail (printf "%s needs to see Secrets: set cluster.secrets, or cluster.readOnly" .) }}
{{- end }}
{{- end }}
{{- end }}
