# Three Paddock servers, for Kubernetes 1.28 or later. Clients connect to paddock:2181.
# Replace each image with one built from deploy/Dockerfile. See docs/kubernetes.md.
# "make manifest" writes this file from deploy/chart (sum 496338fa57c639e1).
---
# Whoever reaches the peer port can join and copy the data. This has an effect
# only if the cluster's network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: paddock
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: paddock
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: paddock
      ports:
        - {port: 2888}
    # Clients and monitoring, from anywhere.
    - ports:
        - {port: 2181}
        - {port: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: paddock
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: paddock
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: paddock
data:
  zoo.cfg: |
    admin.serverPort=8080
    clientPort=2181
    dataDir=/var/lib/paddock/data
    dataLogDir=/var/lib/paddock-log/log
    quorumListenOnAllIPs=true
    reconfigEnabled=true
    standaloneEnabled=false
    4lw.commands.whitelist=ruok, srvr, mntr, conf, envi, isro
    maxClientCnxns=0
    tickTime=2000
    server.0=paddock-0.paddock-peers:2888:3888
    server.1=paddock-1.paddock-peers:2888:3888
    server.2=paddock-2.paddock-peers:2888:3888
---
apiVersion: v1
kind: Service
metadata:
  name: paddock
spec:
  selector:
    app.kubernetes.io/name: paddock
  ports:
    - {name: client, port: 2181}
---
apiVersion: v1
kind: Service
metadata:
  name: paddock-peers
  # A ServiceMonitor finds every member by this, ready or not.
  labels:
    app.kubernetes.io/name: paddock-peers
spec:
  clusterIP: None
  # No pod is ready before there is a quorum, and a quorum needs the names.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: paddock
  ports:
    - {name: peer, port: 2888}
    - {name: client, port: 2181}
    - {name: admin, port: 8080}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: paddock
spec:
  serviceName: paddock-peers
  replicas: 3
  # A pod cannot be ready without a quorum, so none may wait for the one before it.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: paddock
  template:
    metadata:
      labels:
        app.kubernetes.io/name: paddock
      annotations:
        checksum/settings: "9d548ae5836bf0150c91884f2aaec2ccc8eedf8b9a4857577a0fdfa76def98de"
    spec:
      terminationGracePeriodSeconds: 3660
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: paddock
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - name: config
          configMap:
            name: paddock
      initContainers:
        # A pod never starts without its volumes, so a missing log is a lost one.
        - name: rejoin
          args: [rejoin, --config, /etc/paddock/zoo.cfg, --log-json]
          env:
            - name: PADDOCK_MYID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: "1"
              memory: 2Gi
          image: "paddock:0.1.0"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/paddock, readOnly: true}
            - {name: data, mountPath: /var/lib/paddock}
            - {name: log, mountPath: /var/lib/paddock-log}
      containers:
        - name: paddock
          args: [serve, --config, /etc/paddock/zoo.cfg, --log-json]
          env:
            - name: PADDOCK_MYID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            # Without this secret there is no super user, and so no backup or change of members.
            - name: PADDOCK_DIGEST_AUTHENTICATION_PROVIDER_SUPER_DIGEST
              valueFrom:
                secretKeyRef: {name: paddock, key: superDigest, optional: true}
          ports:
            - {name: client, containerPort: 2181}
            - {name: peer, containerPort: 2888}
            - {name: admin, containerPort: 8080}
          # Under Parallel, a rollout stops a pod even while one with a lower index is down.
          lifecycle:
            preStop:
              exec:
                command: [/usr/bin/paddock, member, await-spare, --wait=3600s]
          # Ten minutes to load the data.
          startupProbe:
            httpGet: {path: /livez, port: admin, scheme: HTTP}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: admin, scheme: HTTP}
            timeoutSeconds: 5
            failureThreshold: 6
            # A server that is stuck must not be held for the quorum.
            terminationGracePeriodSeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTP}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: "1"
              memory: 2Gi
          image: "paddock:0.1.0"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/paddock, readOnly: true}
            - {name: data, mountPath: /var/lib/paddock}
            - {name: log, mountPath: /var/lib/paddock-log}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
    - metadata:
        name: log
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
# Makes the membership match the number of pods. If it does already, this changes nothing.
apiVersion: batch/v1
kind: Job
metadata:
  name: paddock-members-3590321e
  labels:
    app.kubernetes.io/name: paddock-members
spec:
  backoffLimit: 6
  template:
    metadata:
      labels:
        app.kubernetes.io/name: paddock-members
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - name: config
          configMap:
            name: paddock
      containers:
        - name: members
          args:
            - member
            - set
            - --server=paddock:2181
            - "--wait=1h"
            - server.0=paddock-0.paddock-peers:2888:3888
            - server.1=paddock-1.paddock-peers:2888:3888
            - server.2=paddock-2.paddock-peers:2888:3888
          env:
            - name: PADDOCK_AUTH
              valueFrom:
                secretKeyRef: {name: paddock, key: auth, optional: true}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 128Mi}
          image: "paddock:0.1.0"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/paddock, readOnly: true}
