apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "storefront.name" . }}
  labels:
    {{- include "storefront.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "storefront.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "storefront.labels" . | nindent 8 }}
      annotations:
        checksum/page: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "storefront.name" . }}
      containers:
        - name: web
          image: {{ include "storefront.image" . | quote }}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: http
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- include "storefront.securityContext" . | nindent 12 }}
          volumeMounts:
            - name: page
              mountPath: /usr/share/nginx/html
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: page
          configMap:
            name: {{ include "storefront.name" . }}
        - name: tmp
          emptyDir: {}
