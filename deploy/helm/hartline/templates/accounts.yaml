{{- $name := include "hartline.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hartline.metadata" (list .) | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- if .Values.sandbox.enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hartline.metadata" (list . "provisioner") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "hartline.metadata" (list . "provisioner") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, delete]}
  # A WebSocket begins as a GET, and later versions of Kubernetes ask for `create` as well.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [""], resources: [podtemplates], resourceNames: [{{ $name }}-sandbox], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "hartline.metadata" (list . "provisioner") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-provisioner}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-provisioner, namespace: {{ quote .Release.Namespace }}}
{{- end }}
