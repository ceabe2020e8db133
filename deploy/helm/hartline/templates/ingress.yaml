{{- $name := include "hartline.name" . }}
{{- with .Values.ingress }}
{{- if .enabled }}
{{- if and $.Values.networkPolicy.enabled (not $.Values.networkPolicy.ingressFrom) }}
{{- fail "The network policy would keep the ingress controller out. Name it in networkPolicy.ingressFrom." }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hartline.metadata" (list $) | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
    {{- if .sandboxDomain }}
    - hosts: ["*.{{ .sandboxDomain }}"]
      {{- with .sandboxTlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
    {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - {path: /platforms, pathType: Prefix, backend: {service: {name: {{ $name }}-ingress, port: {name: http}}}}
          - {path: /webhooks, pathType: Prefix, backend: {service: {name: {{ $name }}-ingress, port: {name: http}}}}
          - {path: /, pathType: Prefix, backend: {service: {name: {{ $name }}-web, port: {name: http}}}}
    {{- with .sandboxDomain }}
    - host: "*.{{ . }}"
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ $name }}-web, port: {name: http}}}}
    {{- end }}
{{- end }}
{{- end }}
