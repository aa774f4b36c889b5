{{- if .Values.backup.claim }}
{{- $name := include "paddock.name" . }}
# Leads to a member that is ready, as the peers' service does not.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-admin
spec:
  selector: {{- include "paddock.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: 8080}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}-backup
spec:
  schedule: {{ quote .Values.backup.schedule }}
  suspend: {{ not (empty .Values.restore.file) }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      # A job that can never start would otherwise hold up all later ones.
      activeDeadlineSeconds: 7200
      template:
        metadata:
          labels:
            app.kubernetes.io/name: {{ $name }}-backup
        spec:
          restartPolicy: Never
          {{- include "paddock.pod" . | nindent 10 }}
            - name: backups
              persistentVolumeClaim:
                claimName: {{ quote .Values.backup.claim }}
          containers:
            - name: backup
              args:
                - backup
                - --admin={{ $name }}-admin:8080
                - --dir=/backups
                - --keep={{ int .Values.backup.keep }}
                {{- range .Values.backup.flags }}
                - {{ quote . }}
                {{- end }}
              env: {{- include "paddock.auth" . | nindent 16 }}
              resources: {{- toYaml .Values.resources | nindent 16 }}
              {{- include "paddock.container" . | nindent 14 }}
                - {name: backups, mountPath: /backups}
{{- end }}
