{{- $name := include "paddock.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {{- include "paddock.selector" . | nindent 4 }}
  ports:
    - {name: client, port: 2181}
    {{- with .Values.config.secureClientPort }}
    - {name: secure-client, port: {{ int . }}}
    {{- end }}
{{- /* Without names, the members see no quorum to keep, and so all stop for a restore even if one is down. */}}
{{- if not .Values.restore.file }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-peers
  # A ServiceMonitor finds every member by this, ready or not.
  labels:
    app.kubernetes.io/name: {{ $name }}-peers
spec:
  clusterIP: None
  # No pod is ready before there is a quorum, and a quorum needs the names.
  publishNotReadyAddresses: true
  selector: {{- include "paddock.selector" . | nindent 4 }}
  ports:
    - {name: peer, port: 2888}
    - {name: client, port: 2181}
    - {name: admin, port: 8080}
{{- end }}
