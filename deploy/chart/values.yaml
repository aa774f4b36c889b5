# docs/kubernetes.md has the procedures.

# Voters. Change it with "helm upgrade" to resize the ensemble; "kubectl scale" does not.
replicas: 3

# Build it from deploy/Dockerfile. The tag defaults to the chart's appVersion.
image:
  repository: paddock
  tag: ""
  pullSecrets: []

# A Secret with the keys superDigest (user:hash) and auth (user:password). If none is named,
# the chart makes one. Name one if you use "helm template", which would make a new password each time.
superUserSecret: ""

# Keys of zoo.cfg. A change restarts the members in turn.
config:
  tickTime: 2000
  maxClientCnxns: 0
  # The hook that holds a pod for the quorum needs conf.
  4lw.commands.whitelist: ruok, srvr, mntr, conf, envi, isro

# Secrets to mount in every pod, each at /etc/paddock-secrets/NAME, such as key stores.
secrets: []

# Further flags for the jobs that change the members, such as --kerberos-keytab.
memberFlags: []

# Unless config sets it, memoryLimit follows the limit on memory. The jobs that back up
# and restore get the same memory, since each loads the tree.
resources:
  requests: {cpu: "1", memory: 2Gi}
  limits: {memory: 2Gi}

# Kubernetes does not let these change after the install.
storage:
  data: {size: 10Gi, class: ""}
  # Every write waits for an fsync here: give it the fastest class.
  log: {size: 10Gi, class: ""}

# How long a pod that is told to stop goes on serving while the quorum needs it.
holdSeconds: 3600

# No two members share a value of this node label. Empty lets them share a node.
spreadBy: kubernetes.io/hostname
nodeSelector: {}
tolerations: []
podAnnotations: {}

backup:
  # A PersistentVolumeClaim of your own, which every member's node can mount. Empty turns backups off.
  claim: ""
  schedule: "17 * * * *"
  # 0 keeps every backup.
  keep: 48
  # Further flags for paddock backup, such as --admin-tls-ca.
  flags: []

restore:
  # A file in backup.claim. While this is set, the ensemble is stopped and its data is REPLACED.
  file: ""
