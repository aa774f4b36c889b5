{{- if .Values.restore.file }}
{{- $name := include "paddock.name" . }}
{{- $claim := required "restore.file needs backup.claim, which holds the file" .Values.backup.claim }}
{{- /* Every namespace has this ConfigMap, but "helm template", which always counts as an install, sees none. */}}
{{- if and .Release.IsInstall (lookup "v1" "ConfigMap" .Release.Namespace "kube-root-ca.crt") }}
{{- fail "install without restore.file first, so that the members' volumes exist" }}
{{- end }}
{{- range $id := until (int .Values.replicas) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-restore-{{ $id }}-{{ include "paddock.revision" $ }}
  labels:
    app.kubernetes.io/name: {{ $name }}-restore
spec:
  # The folders are locked until their server has stopped, so the first tries may fail.
  backoffLimit: 5
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ $name }}-restore
    spec:
      restartPolicy: Never
      {{- include "paddock.pod" $ | nindent 6 }}
        - name: data
          persistentVolumeClaim: {claimName: data-{{ $name }}-{{ $id }}}
        - name: log
          persistentVolumeClaim: {claimName: log-{{ $name }}-{{ $id }}}
        - name: backups
          persistentVolumeClaim: {claimName: {{ quote $claim }}, readOnly: true}
      containers:
        - name: restore
          args: [restore, --config, /etc/paddock/zoo.cfg, --force, --from, {{ printf "/backups/%s" $.Values.restore.file | quote }}]
          env:
            - {name: PADDOCK_MYID, value: "{{ $id }}"}
          {{- include "paddock.memberContainer" $ | nindent 10 }}
            - {name: backups, mountPath: /backups, readOnly: true}
{{- end }}
{{- end }}
