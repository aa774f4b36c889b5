# Whoever reaches the peer port can join and copy the data. This has an effect
# only if the cluster's network plugin enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "paddock.name" . }}
spec:
  podSelector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "paddock.selector" . | nindent 14 }}
      ports:
        - {port: 2888}
    # Clients and monitoring, from anywhere.
    - ports:
        - {port: 2181}
        - {port: 8080}
        {{- with .Values.config.secureClientPort }}
        - {port: {{ int . }}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "paddock.name" . }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "paddock.selector" . | nindent 6 }}
