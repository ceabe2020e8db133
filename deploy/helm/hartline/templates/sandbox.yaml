{{- if .Values.sandbox.enabled }}
{{- $selector := include "hartline.sandboxSelector" . | fromYaml -}}
# It has no rights, and no cloud's identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hartline.metadata" (list . "sandbox") | nindent 2 }}
automountServiceAccountToken: false
---
# Hartline adds the command, the limits and the folders, and sets the security context anew.
apiVersion: v1
kind: PodTemplate
metadata:
  {{- include "hartline.metadata" (list . "sandbox") | nindent 2 }}
template:
  metadata:
    labels: {{ merge (dict) $selector (.Values.sandbox.podLabels | default dict) | toJson }}
    {{- $stay := dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "false" "karpenter.sh/do-not-disrupt" "true" }}
    annotations: {{ merge (dict) (.Values.sandbox.podAnnotations | default dict) $stay | toJson }}
  spec:
    serviceAccountName: {{ include "hartline.name" . }}-sandbox
    {{- include "hartline.placement" (list . .Values.sandbox) | indent 4 }}
    containers:
      - name: sandbox
        image: {{ quote .Values.sandbox.image }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        securityContext:
          runAsNonRoot: true
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        resources:
          requests: {{ toJson .Values.sandbox.requests }}
{{- end }}
