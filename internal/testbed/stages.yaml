# What kwok plays in place of a kubelet, a volume provisioner and a load
# balancer. doc.go describes the behaviour. A Pod takes two steps: it starts,
# and after its delay it settles. Its selectors exclude one another.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: node-start}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - jq: {key: .status.phase, operator: NotIn, values: [Running]}
  steps:
    - patch: {subresource: status, root: status, template: "phase: Running"}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-cannot-pull}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchAnnotations: {testbed.flotilla.sh/outcome: image-pull}
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - jq: {key: .status.startTime, operator: DoesNotExist}
  steps:
    - event: {type: Warning, reason: Failed, message: "Failed to pull image: simulated 403 Forbidden"}
    - patch:
        subresource: status
        root: status
        template: |
          startTime: {{ Now | Quote }}
          conditions:
            - {type: Initialized, status: "True"}
            - {type: ContainersReady, status: "False", reason: ContainersNotReady}
            - {type: Ready, status: "False", reason: ContainersNotReady}
          containerStatuses:
          {{ range .spec.containers }}
            - name: {{ Quote .name }}
              image: {{ Quote .image }}
              state:
                waiting:
                  reason: ImagePullBackOff
                  message: {{ printf "Back-off pulling image %q: simulated 403 Forbidden" .image | Quote }}
          {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - jq: {key: .status.phase, operator: In, values: [Pending]}
      - jq: {key: '.metadata.annotations["testbed.flotilla.sh/outcome"]', operator: NotIn, values: [image-pull]}
  steps:
    - patch:
        subresource: status
        root: status
        template: |
          {{ $now := Now | Quote }}
          phase: Running
          startTime: {{ $now }}
          hostIP: 127.0.0.1
          podIP: {{ index (PodIPsWith .spec.nodeName (or .spec.hostNetwork false) .metadata.uid .metadata.name .metadata.namespace) 0 | Quote }}
          conditions:
            - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
            - {type: ContainersReady, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
            - {type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: {{ $now }}}
          initContainerStatuses:
          {{ range .spec.initContainers }}
            - name: {{ Quote .name }}
              image: {{ Quote .image }}
              ready: true
              {{ if eq (or .restartPolicy "") "Always" }}
              started: true
              state: {running: {startedAt: {{ $now }}}}
              {{ else }}
              state: {terminated: {exitCode: 0, reason: Completed, startedAt: {{ $now }}, finishedAt: {{ $now }}}}
              {{ end }}
          {{ end }}
          containerStatuses:
          {{ range .spec.containers }}
            - {name: {{ Quote .name }}, image: {{ Quote .image }}, started: true, state: {running: {startedAt: {{ $now }}}}}
          {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-settle}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - jq: {key: .status.phase, operator: In, values: [Running]}
      - jq: {key: '.status.containerStatuses[0].ready', operator: NotIn, values: ["true"]}
      - jq: {key: '.metadata.annotations["testbed.flotilla.sh/outcome"]', operator: NotIn, values: [hang]}
      # A crashing Pod has settled for as long as it is told to fail.
      - jq:
          key: '.metadata.annotations["testbed.flotilla.sh/outcome"] == "fail" and .status.containerStatuses[0].restartCount > 0'
          operator: NotIn
          values: ["true"]
  delay:
    durationMilliseconds: 0
    durationFrom:
      jq: {expression: '.metadata.annotations["testbed.flotilla.sh/delay"] // "0s"'}
  steps:
    - patch:
        subresource: status
        root: status
        template: |
          {{ $now := Now | Quote }}
          {{ $started := Quote .status.startTime }}
          {{ $fails := eq (get (or .metadata.annotations dict) "testbed.flotilla.sh/outcome") "fail" }}
          {{ $ends := ne .spec.restartPolicy "Always" }}
          {{ $exit := printf "{exitCode: %s, startedAt: %s, finishedAt: %s}" (ternary "1, reason: Error" "0, reason: Completed" $fails) $started $now }}
          {{ if $ends }}
          phase: {{ ternary "Failed" "Succeeded" $fails }}
          {{ else if not $fails }}
          conditions:
            - {type: ContainersReady, status: "True", reason: null, lastTransitionTime: {{ $now }}}
            - {type: Ready, status: "True", reason: null, lastTransitionTime: {{ $now }}}
          {{ end }}
          containerStatuses:
          {{ range .spec.containers }}
            - name: {{ Quote .name }}
              image: {{ Quote .image }}
              {{ if $ends }}
              state: {terminated: {{ $exit }}}
              {{ else if $fails }}
              restartCount: 1
              lastState: {terminated: {{ $exit }}}
              state: {waiting: {reason: CrashLoopBackOff, message: back-off 10s restarting failed container}}
              {{ else }}
              ready: true
              started: true
              state: {running: {startedAt: {{ $started }}}}
              {{ end }}
          {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: pod-remove}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: Exists}
  steps:
    - delete: true
---
# The real binder then binds the claim to the volume reserved for it.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: claim-provision}
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchExpressions:
      - jq: {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - jq: {key: .spec.storageClassName, operator: In, values: [simulated]}
      - jq: {key: .spec.volumeName, operator: DoesNotExist}
  steps:
    - apply:
        template: |
          apiVersion: v1
          kind: PersistentVolume
          metadata: {name: pvc-{{ .metadata.uid }}}
          spec:
            storageClassName: simulated
            accessModes: {{ toJson .spec.accessModes }}
            volumeMode: {{ .spec.volumeMode }}
            capacity: {{ toJson .spec.resources.requests }}
            claimRef: {namespace: {{ Quote .metadata.namespace }}, name: {{ Quote .metadata.name }}, uid: {{ Quote .metadata.uid }}}
            csi: {driver: simulated.testbed.flotilla.sh, volumeHandle: {{ Quote .metadata.uid }}}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: load-balancer}
spec:
  resourceRef: {apiGroup: v1, kind: Service}
  selector:
    matchExpressions:
      - jq: {key: .spec.type, operator: In, values: [LoadBalancer]}
      - jq: {key: .status.loadBalancer.ingress, operator: DoesNotExist}
  steps:
    - patch: {subresource: status, root: status, template: "loadBalancer: {ingress: [{ip: 127.0.0.1}]}"}
