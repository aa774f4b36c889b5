{{- /* The name of the release's objects. Its limit leaves room for the jobs' suffixes. */}}
{{- define "paddock.name" -}}
{{- $name := ternary .Release.Name (printf "%s-paddock" .Release.Name) (contains "paddock" .Release.Name) -}}
{{- if gt (len $name) 40 }}{{ fail (printf "the name %s is longer than 40 characters" $name) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- /* Only the members have this label. */}}
{{- define "paddock.selector" -}}
app.kubernetes.io/name: {{ include "paddock.name" . }}
{{- end }}

{{- define "paddock.secret" -}}
{{ .Values.superUserSecret | default (include "paddock.name" .) }}
{{- end }}

{{- /* A Job cannot be changed, so its name has to change with whatever it is made from. */}}
{{- define "paddock.revision" -}}
{{ list .Values .Chart.Version .Chart.AppVersion | toJson | sha256sum | trunc 8 }}
{{- end }}

{{- /*
The lines have no client port. Given one, Curator would replace the service's name
with the pods' addresses, none of which outlives a rolling restart.
*/}}
{{- define "paddock.serverLines" -}}
{{- $name := include "paddock.name" . }}
{{- range until (int .Values.replicas) }}
server.{{ . }}={{ $name }}-{{ . }}.{{ $name }}-peers:2888:3888
{{- end }}
{{- end }}

{{- define "paddock.settings" -}}
{{- $fixed := dict "dataDir" "/var/lib/paddock/data" "dataLogDir" "/var/lib/paddock-log/log" "clientPort" 2181 }}
{{- $_ := merge $fixed (dict "admin.serverPort" 8080 "reconfigEnabled" true "standaloneEnabled" "false") }}
{{- /* A pod's name may still resolve to its predecessor's address. */}}
{{- $_ := set $fixed "quorumListenOnAllIPs" true }}
{{- range $key, $value := $fixed }}
{{ $key }}={{ $value }}
{{- end }}
{{- range $key, $value := .Values.config }}
{{- if or (hasKey $fixed $key) (regexMatch "^(server\\.[0-9]+|myid|dynamicConfigFile)$" $key) }}
{{- fail (printf "config: the chart sets %s itself" $key) }}
{{- end }}
{{- if and (eq $key "4lw.commands.whitelist") (not (regexMatch "conf|\\*" (toString $value))) }}
{{- fail "config: 4lw.commands.whitelist must have conf, or a rollout cannot wait for the quorum" }}
{{- end }}
{{- /* Helm reads a number as a float, and would print 4194304 as 4.194304e+06. */}}
{{ $key }}={{ if kindIs "float64" $value }}{{ int64 $value }}{{ else }}{{ $value }}{{ end }}
{{- end }}
{{- end }}

{{- /* What every pod has. */}}
{{- define "paddock.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
volumes:
  - name: config
    configMap:
      name: {{ include "paddock.name" . }}
  {{- range $i, $secret := .Values.secrets }}
  - name: secret-{{ $i }}
    secret:
      secretName: {{ quote $secret }}
  {{- end }}
{{- end }}

{{- /* What every container has. It ends in volumeMounts, as paddock.pod does in volumes, so that more can follow. */}}
{{- define "paddock.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
volumeMounts:
  - {name: config, mountPath: /etc/paddock, readOnly: true}
  {{- range $i, $secret := .Values.secrets }}
  - {name: secret-{{ $i }}, mountPath: /etc/paddock-secrets/{{ $secret }}, readOnly: true}
  {{- end }}
{{- end }}

{{- /* A container that works on a member's folders. */}}
{{- define "paddock.memberContainer" -}}
resources: {{- toYaml .Values.resources | nindent 2 }}
{{ include "paddock.container" . }}
  - {name: data, mountPath: /var/lib/paddock}
  - {name: log, mountPath: /var/lib/paddock-log}
{{- end }}

{{- define "paddock.myid" -}}
- name: PADDOCK_MYID
  valueFrom:
    fieldRef:
      fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
{{- end }}

{{- define "paddock.auth" -}}
- name: PADDOCK_AUTH
  valueFrom:
    secretKeyRef: {name: {{ include "paddock.secret" . }}, key: auth, optional: true}
{{- end }}

{{- /* The spec of a Job that runs "member set". It takes root, flags and retries. */}}
{{- define "paddock.memberSet" -}}
{{- $ := .root -}}
backoffLimit: {{ .retries }}
template:
  metadata:
    labels:
      app.kubernetes.io/name: {{ include "paddock.name" $ }}-members
  spec:
    restartPolicy: Never
    {{- include "paddock.pod" $ | nindent 4 }}
    containers:
      - name: members
        args:
          - member
          - set
          - --server={{ include "paddock.name" $ }}:2181
          {{- range concat .flags ($.Values.memberFlags | default list) }}
          - {{ quote . }}
          {{- end }}
          {{- range include "paddock.serverLines" $ | trim | splitList "\n" }}
          - {{ . }}
          {{- end }}
        env: {{- include "paddock.auth" $ | nindent 10 }}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 128Mi}
        {{- include "paddock.container" $ | nindent 8 }}
{{- end }}
