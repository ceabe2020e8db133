apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hartline.metadata" (list .) | nindent 2 }}
data:
  {{- include "hartline.settings" . | fromJson | toYaml | nindent 2 }}
