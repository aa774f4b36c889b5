# Three Paddock servers, for Kubernetes 1.28 or later. Clients connect to paddock:2181.
# Set the image to one built from deploy/Dockerfile. See docs/operations.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: paddock
data:
  zoo.cfg: |
    dataDir=/var/lib/paddock/data
    dataLogDir=/var/lib/paddock-log/log
    tickTime=2000
    maxClientCnxns=0
    # The rest of the container's limit is for sessions and buffers.
    memoryLimit=1280MiB
    4lw.commands.whitelist=ruok, srvr, mntr, conf, envi, isro
    admin.serverPort=8080
    reconfigEnabled=true
    # A pod's name may still resolve to its predecessor's address.
    quorumListenOnAllIPs=true
    server.0=paddock-0.paddock-peers:2888:3888;2181
    server.1=paddock-1.paddock-peers:2888:3888;2181
    server.2=paddock-2.paddock-peers:2888:3888;2181
---
apiVersion: v1
kind: Service
metadata:
  name: paddock-peers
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
    # Clients and monitoring, from anywhere. Add a "from" to narrow them.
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
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: paddock
spec:
  serviceName: paddock-peers
  replicas: 3
  # Founding needs every member, so the first pod cannot be ready on its own.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: paddock
  template:
    metadata:
      labels:
        app.kubernetes.io/name: paddock
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: paddock
      containers:
        - name: paddock
          image: paddock:0.1.0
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
          # Ten minutes to load the data.
          startupProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/paddock, readOnly: true}
            - {name: data, mountPath: /var/lib/paddock}
            - {name: log, mountPath: /var/lib/paddock-log}
      volumes:
        - name: config
          configMap:
            name: paddock
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
    # Every write waits for an fsync here: give it the fastest storage class.
    - metadata:
        name: log
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
