# docs/kubernetes.md is the manual. Required: image.repository, sandbox.image, existingSecret and a model.

image:
  # Built from deploy/Dockerfile.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Sandboxes use them too.
  pullSecrets: []

# A Secret of yours, whose keys become variables. It must have HARTLINE_DATABASE_URL. Put HARTLINE_REDIS_URL, the
# platforms' tokens, the models' keys and HARTLINE_METRICS_TOKEN there too.
existingSecret: ""

# Variables that are not secret, such as HARTLINE_MODEL or SLACK_ALLOW. They win over the console and config.yaml.
settings: {}

# How long a replica that is told to stop lets its runs go on, before it hands them over.
drainSeconds: 60

# One idle pod in place of the servers, for `hartline restore`. It is placed and sized as the scheduler is.
maintenance: false

# Each role may also have nodeSelector, tolerations, affinity, priorityClassName, podLabels and podAnnotations.
roles:
  ingress:
    replicas: 2
    resources: {requests: {cpu: 100m, memory: 384Mi}, limits: {memory: 1Gi}}
  worker:
    # Without autoscaling.
    replicas: 2
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 3Gi}}
  scheduler:
    replicas: 1
    resources: {requests: {cpu: 50m, memory: 384Mi}, limits: {memory: 1Gi}}
  web:
    replicas: 2
    resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 2Gi}}

# Of workers.
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  # As a HorizontalPodAutoscaler takes them.
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}

# One volume, for the data folder and the cache. The claim outlives the release.
persistence:
  existingClaim: ""
  storageClass: null
  # ReadWriteOnce serves only if every pod is on one node.
  accessMode: ReadWriteMany
  size: 100Gi

# More claims, by the paths at which Hartline finds them, for `mounts` in config.yaml or for backups. For example:
#   /srv/reports: {claimName: reports, readOnly: true}
extraClaims: {}

# It may also have what a role may: nodeSelector and so on.
sandbox:
  # Without sandboxes the agent has no shell, and Hartline has no rights in the cluster.
  enabled: true
  # Built from deploy/sandbox.Dockerfile. With its tag or digest.
  image: ""
  # Such as gVisor's or Kata's.
  runtimeClassName: ""
  # Its limits are settings: HARTLINE_SANDBOX_MEMORY_MB and HARTLINE_SANDBOX_CPUS.
  requests: {cpu: 100m, memory: 256Mi}
  # Holds Hartline's rights to sandboxes alone. Installing it takes rights over the whole cluster.
  admissionPolicy: true

serviceAccount:
  # For a cloud's workload identity. Sandboxes do not get them.
  annotations: {}

ingress:
  enabled: false
  className: ""
  annotations: {}
  host: ""
  # Empty if the controller has the certificate. Links are always https.
  tlsSecret: ""
  # Editors and previews are at *.sandboxDomain. Use a domain that serves nothing else.
  sandboxDomain: ""
  sandboxTlsSecret: ""

# For Hartline's own pods. The policy that seals sandboxes is always made.
networkPolicy:
  enabled: true
  # Peers, as a NetworkPolicy takes them: those that may reach the web and ingress roles, such as the ingress controller,
  ingressFrom: []
  # and those that may reach every role, such as Prometheus.
  metricsFrom: []
  # Egress rules. With none, Hartline may connect anywhere. With some, only there, to DNS and to its own replicas.
  egress: []
