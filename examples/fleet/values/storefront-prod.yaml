replicas: 3
resources:
  requests:
    cpu: 100m
