size: 1Gi
exports:
  connection:
    port: 5432
