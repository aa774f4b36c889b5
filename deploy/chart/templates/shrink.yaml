{{- /*
Members must leave while their pods still run, or those that stay may be no majority.
Other upgrades skip this hook, so that they work while the ensemble is down. A rollback
uses the hooks as they were rendered, when nobody knew what it would start from.
*/}}
{{- if not .Values.restore.file }}
{{- $name := include "paddock.name" . }}
{{- $running := dig "spec" "replicas" 0 (lookup "apps/v1" "StatefulSet" .Release.Namespace $name) }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-shrink
  annotations:
    helm.sh/hook: pre-rollback{{ if gt (int $running) (int .Values.replicas) }},pre-upgrade{{ end }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "paddock.memberSet" (dict "root" . "flags" (list "--remove-only" "--wait=1m") "retries" 0) | nindent 2 }}
{{- end }}
