{{- if and .Values.sandbox.enabled .Values.sandbox.admissionPolicy }}
{{- $name := include "hartline.name" . }}
{{- $policy := printf "%s.%s" $name .Release.Namespace }}
{{- $claims := list (include "hartline.claim" .) }}
{{- range .Values.extraClaims }}{{ $claims = append $claims .claimName }}{{ end -}}
# RBAC cannot say which pods. Without this, the right to make one is the right to every Secret in the namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels:
    {{- include "hartline.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/exec], operations: [CREATE, DELETE, CONNECT]}
  matchConditions:
    - name: by-hartline
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}-provisioner"
  variables:
    - {name: isNew, expression: request.operation == "CREATE"}
  validations:
    - message: Hartline may make, enter and delete only its sandboxes.
      expression: request.name.matches("^{{ $name }}-sandbox-[0-9a-f]{12}$")
    - message: A sandbox must have the labels by which its network policy finds it.
      expression: >-
        !variables.isNew ||
        object.metadata.?labels[?"app.kubernetes.io/name"].orValue("") == "hartline-sandbox" &&
        object.metadata.?labels[?"app.kubernetes.io/instance"].orValue("") == {{ quote .Release.Name }}
    - message: A sandbox must have the sandboxes' service account, and no token.
      expression: >-
        !variables.isNew ||
        object.spec.serviceAccountName == "{{ $name }}-sandbox" && !object.spec.?automountServiceAccountToken.orValue(true)
    - message: A sandbox may mount only Hartline's claims and empty folders.
      expression: >-
        !variables.isNew || object.spec.?volumes.orValue([]).all(each,
        has(each.emptyDir) || each.?persistentVolumeClaim.claimName.orValue("") in {{ toJson $claims }})
    - message: A sandbox has one container, with no variables from Secrets or ConfigMaps.
      expression: >-
        !variables.isNew || !has(object.spec.initContainers) && size(object.spec.containers) == 1 &&
        object.spec.containers.all(each, !has(each.envFrom) && each.?env.orValue([]).all(one, !has(one.valueFrom)))
    - message: A sandbox may have no privileges, and nothing of its node's.
      expression: >-
        !variables.isNew || object.spec.?securityContext.?runAsNonRoot.orValue(false) &&
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false) && object.spec.containers.all(each,
        !each.?securityContext.?allowPrivilegeEscalation.orValue(true) && each.securityContext.?runAsNonRoot.orValue(true) &&
        !each.securityContext.?capabilities.?add.hasValue())
    {{- with .Values.sandbox.runtimeClassName }}
    - message: A sandbox must have the sandboxes' runtime class.
      expression: >-
        !variables.isNew || object.spec.?runtimeClassName.orValue("") == {{ quote . }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels:
    {{- include "hartline.labels" . | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
{{- end }}
