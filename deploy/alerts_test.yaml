# For promtool test rules. Each rule fires for the node "bad", and stays quiet for the node "good".
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'hnsgate_ready{instance="bad"}', values: '0x10'}
      - {series: 'hnsgate_failing_check{instance="bad",check="network"}', values: '1x3 stale _x2 1x3'}
      - {series: 'hnsgate_failing_check{instance="bad",check="interface"}', values: '_x4 1x2 stale'}
      - {series: 'hnsgate_ready{instance="good"}', values: '1x6 0x3'}
    alert_rule_test:
      - alertname: WindowsPodNetworkNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: The pod network on bad has not been ready for five minutes. doctor has the cause.}
  - interval: 1m
    input_series:
      - {series: 'hnsgate_pods_cut_off{instance="bad"}', values: '2x10'}
      - {series: 'hnsgate_pods_cut_off{instance="good"}', values: '0x9 1'}
    alert_rule_test:
      - alertname: WindowsPodsCutOff
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: 2 running pods on bad have no network. doctor names them.}
  - interval: 1m
    input_series:
      - {series: 'hnsgate_finding{instance="bad",group="pods",check="dns",status="fail"}', values: '1x10'}
      - {series: 'hnsgate_finding{instance="good",group="pods",check="dns",status="fail"}', values: '_x7 1x3'}
      - {series: 'hnsgate_finding{instance="good",group="node",check="agent",status="warn"}', values: '1x10'}
    alert_rule_test:
      - alertname: WindowsNodeFinding
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical, group: pods, check: dns, status: fail}
            exp_annotations: {summary: dns has failed on bad for five minutes. doctor has the cause.}
  - interval: 1m
    input_series:
      - {series: 'hnsgate_finding{instance="bad",group="node",check="agent",status="warn"}', values: '1x130'}
      - {series: 'hnsgate_finding{instance="good",group="node",check="agent",status="warn"}', values: '_x70 1x60'}
    alert_rule_test:
      - alertname: WindowsNodeWarning
        eval_time: 130m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning, group: node, check: agent, status: warn}
            exp_annotations: {summary: agent has warned on bad for two hours. doctor has the cause.}
  - interval: 1m
    input_series:
      - {series: 'hnsgate_repairs_total{instance="bad",result="stopped"}', values: '0+1x60'}
      - {series: 'hnsgate_repairs_total{instance="good",result="stopped"}', values: '0x30 3x30'}
    alert_rule_test:
      - alertname: WindowsPodsKeepLosingTheirNetwork
        eval_time: 60m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: Something on bad keeps deleting HNS endpoints.}
  - interval: 1m
    input_series:
      - {series: 'hnsgate_plugin_failures_total{instance="bad"}', values: '0+4x10'}
      - {series: 'hnsgate_plugin_failures_total{instance="good"}', values: '0+30x4 120x5'} # an observed boot
      - {series: 'hnsgate_ready{instance="bad"}', values: '1x10'}
      - {series: 'hnsgate_ready{instance="good"}', values: '0x3 1x6'}
    alert_rule_test:
      - alertname: WindowsCNIPluginFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: The real CNI plugin keeps failing on bad. doctor has its last message.}
  - interval: 1m
    input_series:
      - {series: 'hnsgate_last_look_timestamp_seconds{instance="bad"}', values: '0x10'}
      - {series: 'hnsgate_last_look_timestamp_seconds{instance="good"}', values: '0+60x10'}
    alert_rule_test:
      - alertname: HnsgateWatcherStopped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: 'The watcher on bad has stopped, so its other metrics are stale.'}
  - interval: 1m
    input_series:
      - {series: 'windows_os_info{instance="bad"}', values: '1x40'}
      - {series: 'windows_os_info{instance="good"}', values: '1x40'}
      - {series: 'hnsgate_info{instance="good",mode="observe"}', values: '1x40'}
    alert_rule_test:
      - alertname: HnsgateMetricsAbsent
        eval_time: 40m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: bad exports no hnsgate metrics. Check metricsFile and the textfile collector.}
  # The queries in docs/fleet.md.
  - interval: 1m
    input_series:
      - {series: 'hnsgate_boot_pods{instance="a",outcome="held"}', values: '5'}
      - {series: 'hnsgate_boot_pods{instance="a",outcome="saved"}', values: '3'}
      - {series: 'hnsgate_boot_pods{instance="b",outcome="saved"}', values: '1'}
      - {series: 'hnsgate_boot_held_seconds{instance="a"}', values: '90'}
      - {series: 'hnsgate_boot_held_seconds{instance="b"}', values: '30'}
      - {series: 'hnsgate_safe_to_enforce{instance="a",answer="yes"}', values: '1'}
      - {series: 'hnsgate_safe_to_enforce{instance="a",answer="no"}', values: '0'}
      - {series: 'hnsgate_safe_to_enforce{instance="b",answer="unknown"}', values: '1'}
    promql_expr_test:
      - expr: sum(hnsgate_safe_to_enforce{answer!="yes"})
        exp_samples: [{labels: '{}', value: 1}]
      - expr: sum(hnsgate_boot_pods{outcome="saved"})
        exp_samples: [{labels: '{}', value: 4}]
      - expr: sum(hnsgate_boot_held_seconds)
        exp_samples: [{labels: '{}', value: 120}]
