# Prometheus alert rules for Paddock. The members of one ensemble must share their job label, and any
# namespace label. A rule on a name that ZooKeeper has too is joined with server_health, which it lacks.
groups:
  - name: paddock-verdicts
    rules:
      # The least of the members' verdicts counts, since one that is cut off cannot see the others' quorum.
      - alert: PaddockEnsembleDown
        expr: min by (job, namespace) (ensemble_health) == 2
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: >-
            The ensemble {{ $labels.job }} takes no writes:
            {{ with printf "health_info{scope='ensemble',job='%s',namespace='%s'}" $labels.job $labels.namespace | query }}{{ . | first | label "cause" }}{{ end }}
          description: paddock status gives the reason and the next step.
      # Service discovery drops dead targets, and then not even up is left. Silence this when you retire an ensemble.
      - alert: PaddockEnsembleUnreachable
        expr: group by (job, namespace) (present_over_time(ensemble_health[1d])) unless group by (job, namespace) (ensemble_health)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No member of the ensemble {{ $labels.job }} answers Prometheus
          description: Run paddock status, to tell dead servers from a broken way to their admin ports.
      # A rolling restart should end within this time.
      - alert: PaddockEnsembleDegraded
        expr: min by (job, namespace) (ensemble_health) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The ensemble {{ $labels.job }} is degraded
          description: paddock status gives the reason and the next step.
      - alert: PaddockWritesRefused
        expr: max by (job, namespace) (writes_refused) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The ensemble {{ $labels.job }} refuses writes that grow the data
          description: paddock status names the member, and whether it lacks disk or memory.
      - alert: PaddockServerDown
        expr: server_health == 2
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} takes no writes:
            {{ with printf "health_info{scope='server',job='%s',instance='%s'}" $labels.job $labels.instance | query }}{{ . | first | label "cause" }}{{ end }}
          description: Its /readyz gives the reason and the next step.
      # This picks out Paddock's targets, whatever their job is called.
      - alert: PaddockServerUnreachable
        expr: up == 0 and on (job, instance) present_over_time(server_health[7d])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus"
          description: Check that it runs, and the network to its admin port.
      - alert: PaddockReplicasDiffer
        expr: (increase(digest_mismatches_count[1h]) > 0 or increase(contradiction_count[1h]) > 0) and on (job, instance) server_health
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has found that replicas differ"
          description: Copy the members' folders before you restart any. The log names the member.
      - alert: PaddockFrequentElections
        expr: increase(election_time_count[15m]) > 3 and on (job, instance) server_health
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing its leader"
          description: Look for a stalling disk, pauses of the machine, or a network slower than peerTimeout.

  - name: paddock-capacity
    rules:
      - alert: PaddockDiskFilling
        expr: disk_room_bytes < 4 * min_free_disk_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.instance }} is filling up
          description: Free or add space before the room falls under minFreeDisk, where writes are refused.
      - alert: PaddockMemoryNearLimit
        expr: memory_used_bytes > 0.9 * (memory_limit_bytes > 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its memoryLimit"
          description: Delete nodes, or raise the limit in a rolling restart.
      - alert: PaddockSnapshotFailed
        expr: increase(snapshot_error_count[1h]) > 0 and on (job, instance) server_health
        labels: {severity: warning}
        annotations:
          summary: A snapshot of {{ $labels.instance }} has failed
          description: Its log gives the cause. Without snapshots, the transaction log cannot be purged.
      # Age alone is no fault: a server that logs little takes no snapshots.
      - alert: PaddockSnapshotOverdue
        expr: log_since_snapshot_bytes > 2 * approximate_data_size + 2^30 unless snapshot_age < 3600 * 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has logged much since its last snapshot"
          description: Read its log, and check snapCount. A restart would take long.
      - alert: PaddockQuotaNearlyUsed
        expr: max by (job, namespace, key) ((quota_count_usage_per_namespace / (quota_count_limit_per_namespace > 0) > 0.9 or quota_bytes_usage_per_namespace / (quota_bytes_limit_per_namespace > 0) > 0.9) and on (job, instance) server_health)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "/{{ $labels.key }} has used over 90% of its quota"
          description: Delete nodes there, or raise the quota.
      - alert: PaddockDescriptorsRunningOut
        expr: open_file_descriptor_count > 0.8 * max_file_descriptor_count and on (job, instance) server_health
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of file descriptors"
          description: Look for a client that leaks connections, or raise the limit.
      - alert: PaddockConnectionsRejected
        expr: increase(connection_rejected[5m]) > 0 and on (job, instance) server_health
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing connections"
          description: Its log says whether for a limit or for a failed TLS handshake.

  - name: paddock-certificates
    rules:
      - alert: PaddockCertificateExpiring
        expr: tls_certificate_expiry - time() < 14 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.port }} certificate of {{ $labels.instance }} expires within 14 days, or has expired
          description: Renew the key store. The server loads it without a restart.
      - alert: PaddockRenewalRefused
        expr: tls_renewal_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use its renewed {{ $labels.port }} certificate"
          description: Its log gives the cause. The earlier certificate stays in use.
