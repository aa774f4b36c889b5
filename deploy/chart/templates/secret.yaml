{{- if not .Values.superUserSecret }}
{{- $name := include "paddock.name" . }}
{{- $kept := dig "data" "auth" "" (lookup "v1" "Secret" .Release.Namespace $name) | b64dec }}
{{- $auth := $kept | default (printf "super:%s" (randAlphaNum 32)) }}
{{- /* sha1sum gives hexadecimal, and a URL's escapes are the one way that Helm has to turn that into bytes. */}}
{{- $hash := (regexReplaceAll ".." (sha1sum $auth) "%${0}" | printf "/%s" | urlParse).path | trimPrefix "/" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  auth: {{ b64enc $auth }}
  superDigest: {{ printf "%s:%s" (splitList ":" $auth | first) (b64enc $hash) | b64enc }}
{{- end }}
