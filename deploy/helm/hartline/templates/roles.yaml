{{- $name := include "hartline.name" . }}
{{- $idle := dict "maintenance" (merge (dict "replicas" 1) .Values.roles.scheduler) }}
{{- range $role, $own := ternary $idle .Values.roles .Values.maintenance }}
{{- /* The web role opens editors, and reads uploaded documents, in sandboxes. */}}
{{- $hasSandboxes := and $.Values.sandbox.enabled (has $role (list "worker" "web")) }}
{{- $selector := include "hartline.selector" $ | fromYaml | merge (dict "app.kubernetes.io/component" $role) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hartline.metadata" (list $ $role) | nindent 2 }}
spec:
  {{- if not (and (eq $role "worker") $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $selector ($own.podLabels | default dict) | toJson }}
      {{- $checksum := dict "checksum/settings" (include "hartline.settings" $ | sha256sum) }}
      annotations: {{ merge $checksum ($own.podAnnotations | default dict) | toJson }}
    spec:
      serviceAccountName: {{ $name }}{{ if $hasSandboxes }}-provisioner{{ end }}
      automountServiceAccountToken: {{ $hasSandboxes }}
      # A service named `hartline` would otherwise set HARTLINE_PORT.
      enableServiceLinks: false
      # The pod's own first process then reaps what MCP servers leave behind.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ add $.Values.drainSeconds 30 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      {{- include "hartline.placement" (list $ $own) | indent 6 }}
      containers:
        - name: hartline
          image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          {{- if $.Values.maintenance }}
          command: [sleep, infinity]
          {{- else }}
          args: [serve, {{ $role }}]
          {{- end }}
          ports:
            - {name: http, containerPort: 2026}
          envFrom:
            - configMapRef: {name: {{ $name }}}
            - secretRef: {name: {{ quote $.Values.existingSecret }}}
          env:
            # Named, so that without it no pod starts, where each would otherwise open one SQLite file.
            - name: HARTLINE_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote $.Values.existingSecret }}, key: HARTLINE_DATABASE_URL}
            # Below the volume's root, which is not ours to make private.
            - {name: HARTLINE_HOME, value: /data/home}
            - {name: XDG_CACHE_HOME, value: /data/cache}
            - {name: HARTLINE_PORT, value: "2026"}
            - {name: HARTLINE_DRAIN_SECONDS, value: {{ int $.Values.drainSeconds | quote }}}
            - {name: HARTLINE_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: HARTLINE_SANDBOX, value: {{ ternary "kubernetes" "none" $.Values.sandbox.enabled }}}
            {{- if $hasSandboxes }}
            - {name: HARTLINE_KUBERNETES_TEMPLATE, value: {{ $name }}-sandbox}
            - {name: HARTLINE_KUBERNETES_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: HARTLINE_KUBERNETES_POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- end }}
          {{- if not $.Values.maintenance }}
          # It listens once the database is migrated.
          startupProbe:
            httpGet: {path: "/health?probe=live", port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: "/health?probe=live", port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: "/health?probe=ready", port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
          {{- if has $role (list "ingress" "web") }}
          # Requests keep coming until every proxy has heard that the pod is going.
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ $own.resources | default dict | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: home, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
            {{- range $path, $claim := $.Values.extraClaims }}
            - name: extra-{{ sha256sum $claim.claimName | trunc 8 }}
              mountPath: {{ quote $path }}
              readOnly: {{ $claim.readOnly | default false }}
            {{- end }}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: {{ include "hartline.claim" $ | quote }}}}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- range $.Values.extraClaims }}
        - name: extra-{{ sha256sum .claimName | trunc 8 }}
          persistentVolumeClaim: {claimName: {{ quote .claimName }}, readOnly: {{ .readOnly | default false }}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hartline.metadata" (list $ $role) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- if has $role (list "ingress" "web") }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hartline.metadata" (list $ $role) | nindent 2 }}
spec:
  selector: {{ toJson $selector }}
  ports:
    - {name: http, port: 2026, targetPort: http}
{{- end }}
{{- end }}
