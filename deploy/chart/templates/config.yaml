apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "paddock.name" . }}
data:
  zoo.cfg: |
    {{- include "paddock.settings" . | trim | nindent 4 }}
    {{- include "paddock.serverLines" . | trim | nindent 4 }}
