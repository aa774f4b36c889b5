{{- $name := include "paddock.name" . -}}
{{- $scheme := ternary "HTTPS" "HTTP" (eq (get .Values.config "admin.forceHttps" | toString) "true") -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
spec:
  serviceName: {{ $name }}-peers
  replicas: {{ if .Values.restore.file }}0{{ else }}{{ int .Values.replicas }}{{ end }}
  # A pod cannot be ready without a quorum, so none may wait for the one before it.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "paddock.selector" . | nindent 8 }}
      annotations:
        {{- /* It leaves out the server.N lines, so that a resize restarts no member. */}}
        checksum/settings: {{ include "paddock.settings" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      terminationGracePeriodSeconds: {{ add .Values.holdSeconds 60 }}
      {{- with .Values.spreadBy }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: {{ . }}
              labelSelector:
                matchLabels: {{- include "paddock.selector" $ | nindent 18 }}
      {{- end }}
      {{- include "paddock.pod" . | nindent 6 }}
      initContainers:
        # A pod never starts without its volumes, so a missing log is a lost one.
        - name: rejoin
          args: [rejoin, --config, /etc/paddock/zoo.cfg, --log-json]
          env: {{- include "paddock.myid" . | nindent 12 }}
          {{- include "paddock.memberContainer" . | nindent 10 }}
      containers:
        - name: paddock
          args: [serve, --config, /etc/paddock/zoo.cfg, --log-json]
          env:
            {{- include "paddock.myid" . | nindent 12 }}
            # Without this secret there is no super user, and so no backup or change of members.
            - name: PADDOCK_DIGEST_AUTHENTICATION_PROVIDER_SUPER_DIGEST
              valueFrom:
                secretKeyRef: {name: {{ include "paddock.secret" . }}, key: superDigest, optional: true}
          ports:
            - {name: client, containerPort: 2181}
            - {name: peer, containerPort: 2888}
            - {name: admin, containerPort: 8080}
          # Under Parallel, a rollout stops a pod even while one with a lower index is down.
          lifecycle:
            preStop:
              exec:
                command: [/usr/bin/paddock, member, await-spare, --wait={{ int .Values.holdSeconds }}s]
          # Ten minutes to load the data.
          startupProbe:
            httpGet: {path: /livez, port: admin, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: admin, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
            # A server that is stuck must not be held for the quorum.
            terminationGracePeriodSeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
          {{- include "paddock.memberContainer" . | nindent 10 }}
  volumeClaimTemplates:
    {{- range $volume := list "data" "log" }}
    {{- $storage := get $.Values.storage $volume }}
    - metadata:
        name: {{ $volume }}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $storage.class }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $storage.size }}}
    {{- end }}
