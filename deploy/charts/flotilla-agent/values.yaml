image:
  # No image is published. This name finds one that was loaded into the nodes,
  # and is never looked up outside them. Otherwise name your own registry.
  repository: localhost/flotilla-agent
  # The default is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
# Names of Secrets.
imagePullSecrets: []

serviceAccount:
  # An account of yours. The chart then makes no account, and no role.
  name: ""
  annotations: {}

# The token that "flotilla cluster add" prints, or a Secret whose key "token"
# holds it.
join:
  token: ""
  existingSecret: ""

# Deployment or DaemonSet. Either way the Pods elect one to work.
kind: Deployment
replicas: 1
# grpc or nats.
transport: grpc

# The agent's scope, which no server can widen. With namespaces it has Roles in
# those, and no right in any other but for Secrets and Leases in its own.
# So install nothing else there: it could read the keys.
namespaces: []
releaseSelector: ""
noCrossNamespaceRefs: false
defaultServiceAccount: ""
impersonateUsers: false

rbac:
  # What the agent may do to releases' objects, in place of the default: anything
  # or, if it acts as others, to read and to impersonate.
  rules: []
  # With impersonateUsers, the only users and groups that it may act as, such as
  # flotilla:oidc:ops. Kubernetes can't grant a prefix, so the default is all.
  impersonable: []

proxy:
  # The proxy through which the server is reached, as http://HOST:PORT. One with
  # a password belongs in a Secret: set HTTPS_PROXY with extraEnv.
  url: ""
  # Hosts that are dialled directly, beside the API server.
  noProxy: []

extraArgs: []
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 512Mi

# The user is the image's, 65532, unless the platform assigns one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
