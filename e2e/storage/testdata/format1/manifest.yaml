---
# Source: storefront/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  labels:
    app.kubernetes.io/name: storefront
    app.kubernetes.io/instance: "web"
    app.kubernetes.io/version: "1.28"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: storefront-1.0.0
automountServiceAccountToken: false

---
# Source: storefront/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  labels:
    app.kubernetes.io/name: storefront
    app.kubernetes.io/instance: "web"
    app.kubernetes.io/version: "1.28"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: storefront-1.0.0
data:
  index.html: "<!doctype html><h1>Welcome to the shop</h1>"

---
# Source: storefront/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    app.kubernetes.io/name: storefront
    app.kubernetes.io/instance: "web"
    app.kubernetes.io/version: "1.28"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: storefront-1.0.0
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: storefront
    app.kubernetes.io/instance: "web"
  ports:
    - name: http
      port: 80
      targetPort: http

---
# Source: storefront/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    app.kubernetes.io/name: storefront
    app.kubernetes.io/instance: "web"
    app.kubernetes.io/version: "1.28"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: storefront-1.0.0
spec:
  replicas: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: storefront
      app.kubernetes.io/instance: "web"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: storefront
        app.kubernetes.io/instance: "web"
        app.kubernetes.io/version: "1.28"
        app.kubernetes.io/managed-by: Helm
        helm.sh/chart: storefront-1.0.0
      annotations:
        checksum/page: a532bcecbbec0fc26e828e3546bd9aacc5a4814e6030bedad69aa10dafdf5283
    spec:
      serviceAccountName: web
      containers:
        - name: web
          image: "nginxinc/nginx-unprivileged:1.28"
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: http
          resources:
            limits:
              memory: 64Mi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: page
              mountPath: /usr/share/nginx/html
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: page
          configMap:
            name: web
        - name: tmp
          emptyDir: {}


