apiVersion: v2
name: umbrella
version: 0.1.0
description: Subcharts, conditions, tags, aliases, a library, schemas and notes.
appVersion: "2.1"
kubeVersion: ">=1.30.0-0"
dependencies:
  - {name: naming, version: 0.1.0}
  - {name: database, version: 0.1.0, condition: database.enabled, import-values: [connection]}
  - {name: database, version: 0.1.0, alias: replica, condition: replica.enabled}
  - {name: metrics, version: 0.1.0, tags: [observed]}
