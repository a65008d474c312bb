value: default
# Adds a ConfigMap.
extra: false
# Adds a Secret.
password: ""
# Each adds a Pod or a Deployment with this outcome: ok, or one of the testbed's.
workload: ""
hook: ""
test: ""
# The service account of the hook, which Kubernetes refuses while there is none.
account: default
