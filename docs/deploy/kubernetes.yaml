# Two likelock servers and their Service. Put your own image in place of likelock:local,
# and create the secret first:
#
#   kubectl create secret generic likelock \
#     --from-file=database-url --from-file=redis-url --from-file=api-key
apiVersion: apps/v1
kind: Deployment
metadata:
  name: likelock
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: likelock}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: likelock}
    spec:
      # This is the shutdown delay plus 45 s.
      terminationGracePeriodSeconds: 55
      automountServiceAccountToken: false
      # A Service named likelock would otherwise add LIKELOCK_ variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: likelock}
      containers:
        - name: likelock
          image: likelock:local
          env:
            - {name: LIKELOCK_DATABASE_URL_FILE, value: /secrets/database-url}
            - {name: LIKELOCK_REDIS_URL_FILE, value: /secrets/redis-url}
            - {name: LIKELOCK_API_KEY_FILE, value: /secrets/api-key}
            - {name: LIKELOCK_METRICS_LISTEN, value: ":9090"}
            - {name: LIKELOCK_LOG_FORMAT, value: json}
            # Requests still arrive for some seconds after SIGTERM. They are served, so no preStop hook is needed.
            - {name: LIKELOCK_SHUTDOWN_DELAY, value: 10s}
            # If browsers call through an ingress, name the network of its pods:
            # - {name: LIKELOCK_TRUSTED_PROXY, value: 10.0.0.0/8}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          # A migration may try for five minutes to get a table's lock.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 10
          # This does not look at the stores, since a restart would not bring one back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
            # import and export keep their rows here.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: secrets
          secret: {secretName: likelock, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: likelock
spec:
  selector: {app.kubernetes.io/name: likelock}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: likelock
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: likelock}
