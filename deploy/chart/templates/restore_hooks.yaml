{{- if .Values.restore.file }}
{{- $name := include "paddock.name" . }}
# A file that is missing or damaged fails the upgrade here, before any member stops.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-verify
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      {{- include "paddock.pod" . | nindent 6 }}
        - name: backups
          persistentVolumeClaim: {claimName: {{ quote .Values.backup.claim }}, readOnly: true}
      containers:
        - name: verify
          args: [inspect, {{ printf "/backups/%s" .Values.restore.file | quote }}]
          resources: {{- toYaml .Values.resources | nindent 12 }}
          {{- include "paddock.container" . | nindent 10 }}
            - {name: backups, mountPath: /backups, readOnly: true}
---
# A rollback to this revision would replace the data again, and a rollback renders nothing that
# could fail. So this hook is invalid on purpose: the API server refuses it, and quotes the key.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-no-rollback
  annotations:
    helm.sh/hook: pre-rollback
data:
  "This revision would restore a backup over the data. Roll back to another": ""
{{- end }}
