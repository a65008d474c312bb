apiVersion: v2
name: database
version: 0.1.0
dependencies:
  - {name: backup, version: 0.1.0, condition: backup.enabled}
