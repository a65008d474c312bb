global:
  region: eu
tags:
  observed: false
replicas: 2
limits:
  requests: 1000000
  burst: 10
replica:
  size: 2Gi
  backup:
    enabled: false
