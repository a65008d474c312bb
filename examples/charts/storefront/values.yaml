replicas: 2

image:
  repository: nginxinc/nginx-unprivileged
  # The default is the chart's appVersion.
  tag: ""

# The text of the front page.
greeting: Welcome to the shop

service:
  type: ClusterIP
  port: 80

podAnnotations: {}

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 64Mi
