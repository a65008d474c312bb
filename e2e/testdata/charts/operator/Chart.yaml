apiVersion: v2
name: operator
description: Has what operators' charts have - a CRD and its resource, cluster-scoped objects, a subchart and a random value
version: 0.3.0
dependencies:
  - name: cache
    version: 0.1.0
    condition: cache.enabled
