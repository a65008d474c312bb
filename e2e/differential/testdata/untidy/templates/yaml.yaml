# A document of comments.
---
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: repeated-keys
  namespace: ""
  creationTimestamp: null
  annotations:
  labels:
    app.kubernetes.io/managed-by: someone-else
    <<: &shared {merged: "yes"}
    twice: first
    twice: second
data:
  <<: *shared
  1: a number as a key
  on: a boolean as a key
  empty:
--- # A remark after the separator.
{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "json"}, "data": {"both": "YQ=="}, "stringData": {"both": "b", "empty": ""}}
---
apiVersion: v1
kind: ConfigMapList
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: in-a-typed-list}}
---
apiVersion: v1
kind: List
items: []
