{{/* Short enough for a sandbox's name, which adds 21 characters, to be a host name. */}}
{{- define "hartline.name" -}}
{{- $name := ternary .Release.Name (printf "%s-hartline" .Release.Name) (contains "hartline" .Release.Name) }}
{{- if gt (len $name) 42 }}{{ printf "%s-%s" (trunc 33 $name) (sha256sum $name | trunc 8) }}{{ else }}{{ $name }}{{ end }}
{{- end }}

{{- define "hartline.claim" -}}
{{ .Values.persistence.existingClaim | default (include "hartline.name" .) }}
{{- end }}

{{- define "hartline.selector" -}}
app.kubernetes.io/name: hartline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Under a name of their own, so that nothing which selects Hartline's pods selects a sandbox. */}}
{{- define "hartline.sandboxSelector" -}}
app.kubernetes.io/name: hartline-sandbox
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hartline.labels" -}}
{{ include "hartline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* Takes the chart's context, and what follows the release's name. */}}
{{- define "hartline.metadata" -}}
{{- $chart := first . -}}
name: {{ prepend (rest .) (include "hartline.name" $chart) | join "-" }}
namespace: {{ $chart.Release.Namespace | quote }}
labels:
  {{- include "hartline.labels" $chart | nindent 2 }}
{{- end }}

{{/* Takes the chart's context, and a role's values or the sandbox's. */}}
{{- define "hartline.placement" -}}
{{- $given := pick (last .) "nodeSelector" "tolerations" "affinity" "priorityClassName" "runtimeClassName" }}
{{- range $key, $value := $given }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The variables that every role gets, as JSON. */}}
{{- define "hartline.settings" -}}
{{- $settings := dict "HARTLINE_LOG_FORMAT" "json" }}
{{- if .Values.ingress.enabled }}
{{- $_ := set $settings "HARTLINE_PUBLIC_URL" (print "https://" .Values.ingress.host) }}
{{- with .Values.ingress.sandboxDomain }}{{ $_ := set $settings "HARTLINE_SANDBOX_URL" (print "https://" .) }}{{ end }}
{{- end }}
{{- range $name, $value := .Values.settings }}
{{- if regexMatch "(_TOKEN|_KEY|_SECRET|_PASSWORD|^OTEL_.*_HEADERS|^HARTLINE_DATABASE_URL|^HARTLINE_REDIS_URL)$" $name }}
{{- fail (printf "settings.%s is a secret. Put it in the Secret that existingSecret names." $name) }}
{{- end }}
{{- if regexMatch "^(XDG_CACHE_HOME|HARTLINE_(HOME|PORT|ADDRESS|DRAIN_SECONDS|SANDBOX(_IMAGE)?|KUBERNETES_(POD|NAMESPACE|TEMPLATE)))$" $name }}
{{- fail (printf "settings.%s is the chart's to set. See sandbox, persistence and drainSeconds in values.yaml." $name) }}
{{- end }}
{{- /* Helm would print a large number with an exponent. */}}
{{- $_ := set $settings $name (ternary $value (toJson $value) (kindIs "string" $value)) }}
{{- end }}
{{- toJson $settings }}
{{- end }}
