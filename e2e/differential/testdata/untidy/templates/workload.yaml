apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: {{ .Release.IsInstall | ternary 0 1 }}
  progressDeadlineSeconds: 1e+06
  strategy: {}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      creationTimestamp: null
      labels: {app: web}
    spec:
      automountServiceAccountToken: no
      nodeSelector:
      tolerations: []
      containers:
        - name: web
          image: registry.example/web
          resources:
            limits: {cpu: 0.5, memory: 1024Mi}
          env:
            - {name: EMPTY, value: }
            {{- if .Release.IsInstall }}
            - {name: FIRST, value: "1"}
            {{- else }}
            - {name: FIRST, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- end }}
      volumes:
        - {name: octal, secret: {secretName: json, defaultMode: 0440}}
status: {}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: {{ .Release.IsInstall | ternary "NodePort" "ClusterIP" }}
  clusterIP: ""
  ports:
    - {name: tcp, port: 53, nodePort: null}
    - {name: udp, port: 53, protocol: UDP}
