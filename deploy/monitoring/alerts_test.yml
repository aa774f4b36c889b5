# Run with: promtool test rules alerts_test.yml
# Instance a has the fault, b is just short of it, and zk is a ZooKeeper.
rule_files: [alerts.yml]

tests:
  - name: a lost quorum fires until it is back, in read-only mode too
    interval: 1m
    input_series:
      - {series: 'ensemble_health{job="p",instance="a"}', values: 0x4 2x20 0x10}
      - {series: 'server_health{job="p",instance="a"}', values: 0x4 2x20 0x10}
      - {series: 'health_info{job="p",instance="a",scope="server",cause="no quorum"}', values: 1x40}
      - {series: 'health_info{job="p",instance="a",scope="ensemble",cause="no quorum"}', values: 1x40}
    promql_expr_test:
      - expr: &firing 'group by (alertname, instance) (ALERTS{alertstate="firing"})'
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PaddockEnsembleDown"}', value: 1}
          - {labels: '{alertname="PaddockServerDown",instance="a"}', value: 1}
      - expr: *firing
        eval_time: 27m
        exp_samples: []
    alert_rule_test:
      - alertname: PaddockEnsembleDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: p, severity: critical}
            exp_annotations:
              summary: "The ensemble p takes no writes: no quorum"
              description: paddock status gives the reason and the next step.
      - alertname: PaddockServerDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: p, instance: a, severity: warning}
            exp_annotations:
              summary: "a takes no writes: no quorum"
              description: Its /readyz gives the reason and the next step.

  - name: a member that is cut off degrades the ensemble, but not at once
    interval: 1m
    input_series:
      - {series: 'ensemble_health{job="p",instance="a"}', values: 2x20}
      - {series: 'ensemble_health{job="p",instance="b"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="PaddockEnsembleDegraded"}', value: 1}

  - name: a server that dies is missed for days
    interval: 1m
    input_series:
      - {series: 'up{job="p",instance="a"}', values: 1x4 0x3000}
      - {series: 'server_health{job="p",instance="a"}', values: 0x4 stale}
      - {series: 'up{job="p",instance="zk"}', values: 0x3000}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="PaddockServerUnreachable",instance="a"}', value: 1}
      - expr: *firing
        eval_time: 2d
        exp_samples:
          - {labels: '{alertname="PaddockServerUnreachable",instance="a"}', value: 1}

  - name: an ensemble whose targets have all gone is missed, though no series says so
    interval: 1m
    input_series:
      - {series: 'ensemble_health{job="p",instance="a"}', values: 0x4 stale}
      - {series: 'ensemble_health{job="p",instance="b"}', values: 0x9 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="PaddockEnsembleUnreachable"}', value: 1}

  - name: space
    interval: 1m
    input_series:
      - {series: 'writes_refused{job="p",instance="a"}', values: 1x20}
      - {series: 'disk_room_bytes{job="p",instance="a"}', values: 399x20}
      - {series: 'disk_room_bytes{job="p",instance="b"}', values: 400x20}
      - {series: 'min_free_disk_bytes{job="p",instance="a"}', values: 100x20}
      - {series: 'min_free_disk_bytes{job="p",instance="b"}', values: 100x20}
      - {series: 'memory_used_bytes{job="p",instance="a"}', values: 91x20}
      - {series: 'memory_limit_bytes{job="p",instance="a"}', values: 100x20}
      - {series: 'memory_used_bytes{job="p",instance="b"}', values: 91x20}
      - {series: 'memory_limit_bytes{job="p",instance="b"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="PaddockWritesRefused"}', value: 1}
          - {labels: '{alertname="PaddockDiskFilling",instance="a"}', value: 1}
          - {labels: '{alertname="PaddockMemoryNearLimit",instance="a"}', value: 1}

  - name: counters that rise
    interval: 1m
    input_series:
      - {series: 'server_health{job="p",instance="a"}', values: 0x90}
      - {series: 'server_health{job="p",instance="b"}', values: 0x90}
      - {series: 'server_health{job="p",instance="c"}', values: 0x90}
      - {series: 'digest_mismatches_count{job="p",instance="a"}', values: 0x4 1x90}
      - {series: 'digest_mismatches_count{job="p",instance="zk"}', values: 0x4 1x90}
      - {series: 'contradiction_count{job="p",instance="c"}', values: 0x4 1x90}
      - {series: 'snapshot_error_count{job="p",instance="a"}', values: 0x4 1x90}
      - {series: 'election_time_count{job="p",instance="a"}', values: 0+1x15 15x80}
      - {series: 'election_time_count{job="p",instance="b"}', values: 1x4 2x90}
      - {series: 'connection_rejected{job="p",instance="a"}', values: 0+1x15 15x80}
      - {series: 'connection_rejected{job="p",instance="b"}', values: 0x4 9x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PaddockReplicasDiffer",instance="a"}', value: 1}
          - {labels: '{alertname="PaddockReplicasDiffer",instance="c"}', value: 1}
          - {labels: '{alertname="PaddockSnapshotFailed",instance="a"}', value: 1}
          - {labels: '{alertname="PaddockFrequentElections",instance="a"}', value: 1}
          - {labels: '{alertname="PaddockConnectionsRejected",instance="a"}', value: 1}
      - expr: *firing
        eval_time: 80m
        exp_samples: []

  - name: an old snapshot matters only with much log after it
    interval: 1m
    input_series:
      - {series: 'approximate_data_size{job="p",instance="a"}', values: 1000x20}
      - {series: 'snapshot_age{job="p",instance="a"}', values: 7200000x20}
      - {series: 'log_since_snapshot_bytes{job="p",instance="a"}', values: 2000000000x20}
      - {series: 'approximate_data_size{job="p",instance="b"}', values: 1000x20}
      - {series: 'snapshot_age{job="p",instance="b"}', values: 7200000x20}
      - {series: 'log_since_snapshot_bytes{job="p",instance="b"}', values: 1000x20}
      - {series: 'approximate_data_size{job="p",instance="c"}', values: 1000x20}
      - {series: 'snapshot_age{job="p",instance="c"}', values: 60000x20}
      - {series: 'log_since_snapshot_bytes{job="p",instance="c"}', values: 2000000000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PaddockSnapshotOverdue",instance="a"}', value: 1}

  - name: quotas and descriptors
    interval: 1m
    input_series:
      - {series: 'server_health{job="p",instance="a"}', values: 0x90}
      - {series: 'server_health{job="p",instance="b"}', values: 0x90}
      - {series: 'quota_count_usage_per_namespace{job="p",instance="a",key="t"}', values: 95x20 50x20}
      - {series: 'quota_count_limit_per_namespace{job="p",instance="a",key="t"}', values: 100x40}
      - {series: 'quota_bytes_usage_per_namespace{job="p",instance="a",key="t"}', values: 95x60}
      - {series: 'quota_bytes_limit_per_namespace{job="p",instance="a",key="t"}', values: -1x30 100x30}
      - {series: 'open_file_descriptor_count{job="p",instance="a"}', values: 81x20}
      - {series: 'open_file_descriptor_count{job="p",instance="b"}', values: 80x20}
      - {series: 'max_file_descriptor_count{job="p",instance="a"}', values: 100x20}
      - {series: 'max_file_descriptor_count{job="p",instance="b"}', values: 100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PaddockQuotaNearlyUsed"}', value: 1}
          - {labels: '{alertname="PaddockDescriptorsRunningOut",instance="a"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples: []
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="PaddockQuotaNearlyUsed"}', value: 1}

  - name: certificates
    interval: 1m
    input_series:
      - {series: 'tls_certificate_expiry{job="p",instance="a"}', values: 1123200x20}
      - {series: 'tls_certificate_expiry{job="p",instance="b"}', values: 1296000x20}
      - {series: 'tls_renewal_failed{job="p",instance="a"}', values: 1x20}
      - {series: 'tls_renewal_failed{job="p",instance="b"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="PaddockCertificateExpiring",instance="a"}', value: 1}
          - {labels: '{alertname="PaddockRenewalRefused",instance="a"}', value: 1}
