cache:
  enabled: true
  size: 2Gi
