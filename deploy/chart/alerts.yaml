# Prometheus alert rules for the file that install --metrics-file keeps.
groups:
  - name: hnsgate
    rules:
      - alert: WindowsPodNetworkNotReady
        expr: hnsgate_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The pod network on {{ $labels.instance }} has not been ready for five minutes. doctor has the cause.
      - alert: WindowsPodsCutOff
        expr: hnsgate_pods_cut_off > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} running pods on {{ $labels.instance }} have no network. doctor names them.'
      - alert: WindowsNodeFinding
        expr: hnsgate_finding{status="fail", group!="readiness", check!="cut-off"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.check }} has failed on {{ $labels.instance }} for five minutes. doctor has the cause.'
      - alert: WindowsNodeWarning
        expr: hnsgate_finding{status="warn"} == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.check }} has warned on {{ $labels.instance }} for two hours. doctor has the cause.'
      - alert: WindowsPodsKeepLosingTheirNetwork
        expr: sum without (result) (increase(hnsgate_repairs_total[1h])) > 10
        labels: {severity: warning}
        annotations:
          summary: Something on {{ $labels.instance }} keeps deleting HNS endpoints.
      - alert: WindowsCNIPluginFailing
        # While hnsgate only observes, the real plugin fails in every boot until the node is ready.
        expr: increase(hnsgate_plugin_failures_total[3m]) > 0 and hnsgate_ready == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The real CNI plugin keeps failing on {{ $labels.instance }}. doctor has its last message.
      - alert: HnsgateWatcherStopped
        expr: time() - hnsgate_last_look_timestamp_seconds > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The watcher on {{ $labels.instance }} has stopped, so its other metrics are stale.
      - alert: HnsgateMetricsAbsent
        expr: windows_os_info unless on (instance) hnsgate_info
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} exports no hnsgate metrics. Check metricsFile and the textfile collector.'
