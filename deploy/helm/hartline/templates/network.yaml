# No rule, so nothing in and nothing out. A sandbox reaches Hartline's proxy over its connection through the API server.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hartline.metadata" (list . "sandbox") | nindent 2 }}
  annotations:
    # Sandboxes outlast an uninstall for as long as the workers drain.
    helm.sh/resource-policy: keep
spec:
  podSelector:
    matchLabels:
      {{- include "hartline.sandboxSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
{{- $ours := dict "matchLabels" (include "hartline.selector" . | fromYaml) }}
{{- $replicas := list (dict "podSelector" $ours) }}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hartline.metadata" (list $) | nindent 2 }}
spec:
  podSelector: {{ toJson $ours }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    # A replica passes a visitor on to the one that has the thread's sandbox.
    - from: {{ concat $replicas .metricsFrom | toJson }}
      ports: [{port: 2026}]
  {{- with .egress }}
  egress:
    - to: {{ toJson $replicas }}
      ports: [{port: 2026}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with .ingressFrom }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hartline.metadata" (list $ "public") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $ours.matchLabels }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [ingress, web]}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 2026}]
{{- end }}
{{- end }}
{{- end }}
