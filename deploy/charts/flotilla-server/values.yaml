image:
  # No image is published. This name finds one that was loaded into the nodes,
  # and is never looked up outside them. Otherwise name your own registry.
  repository: localhost/flotilla-server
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

# HOST:PORT at which users and agents reach the server. The default is
# service.loadBalancerAddress, or else the Service's name within the cluster.
advertise: ""
# The same for agents that use NATS. The default is port 4222 of that host.
natsAdvertise: ""

service:
  type: ClusterIP
  annotations: {}
  nodePort: 0
  natsNodePort: 0
  loadBalancerSourceRanges: []
  # The load balancer's host name or IP address. flotilla init fills it in.
  loadBalancerAddress: ""

storage:
  # sqlite, secret, configmap, crd or postgres.
  driver: sqlite
  # The claim for sqlite. It outlives the release.
  size: 10Gi
  className: ""
  existingClaim: ""
  # The Secret, and the key in it, that hold the URL for postgres.
  postgresSecret: ""
  postgresKey: url
  # Lets the server create the definition for crd. If you apply
  # deploy/crd/records.yaml yourself, it needs no right outside its namespace.
  installCRD: true

blobs:
  # inline, s3, gcs, azure or swift.
  store: inline
  container: ""
  prefix: ""
  endpoint: ""
  # Take credentials from the platform, which serviceAccount.annotations and
  # podLabels must arrange.
  workloadIdentity: false
  # A Secret whose keys become variables, for the store's credentials.
  secret: ""

# The Secrets that the server makes for the root key and for admin.yaml.
keySecret: flotilla-root-key
adminSecret: flotilla-admin

# More than one needs postgres and nats.url.
replicas: 1
nats:
  # An external broker, in place of the embedded one.
  url: ""
  # A Secret whose keys become variables, such as FLOTILLA_NATS_PASSWORD.
  secret: ""

# Your certificate for users, in place of the built-in authority's: PEM texts,
# or a Secret with tls.crt and tls.key and, for verify, ca.crt.
tls:
  cert: ""
  key: ""
  clientCA: ""
  existingSecret: ""
  # Users must present a certificate from clientCA.
  verify: false

# Each key becomes a flag: issuer is --oidc-issuer.
oidc: {}

# Revisions kept of each release, 0 for all.
historyMax: 10
# Serve this cluster under this name, without an agent. The server's account
# then becomes cluster-admin.
localCluster: ""

extraArgs: []
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

# The limit is shared with the render workers, each of which may take
# --render-memory, 1Gi. A container that exceeds it is killed whole.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 4Gi

# The user is the image's, 65532, unless the platform assigns one.
podSecurityContext:
  runAsNonRoot: true
  # Makes the claim writable. It is left out on OpenShift, which assigns one.
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
