{{- if not .Values.restore.file -}}
# Makes the membership match the number of pods. If it does already, this changes nothing.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "paddock.name" . }}-members-{{ include "paddock.revision" . }}
  labels:
    app.kubernetes.io/name: {{ include "paddock.name" . }}-members
spec:
  {{- include "paddock.memberSet" (dict "root" . "flags" (list "--wait=1h") "retries" 6) | nindent 2 }}
{{- end }}
