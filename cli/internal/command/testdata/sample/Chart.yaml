apiVersion: v2
name: sample
version: 0.1.0
appVersion: "2.0"
dependencies:
  - name: cache
    version: 1.0.0
