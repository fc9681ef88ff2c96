# Which binary to install: flannel or calico.
cni: flannel

# observe logs what would have been held, enforce holds it, and off removes hnsgate from the nodes.
# A node on which install --observe was run goes on observing until this value changes.
mode: observe

# Restart pods that have lost their network. Their containers get their grace period, up to a minute.
# A node on which install --repair=false was run repairs nothing until this value changes.
repair: false

# Labels, as KEY or KEY=VALUE, of pods that repair never restarts.
repairSkip: []

# Checks and findings to leave out, such as [dns, boot]. [] leaves out none.
# While it is null, each node keeps the list that it has.
skip: null

# Hold pods while the network is bound to another adapter than the one with the Node's IP.
# Leave it off where pods are meant to use an adapter of their own.
holdForHostIP: false

# A file for windows_exporter's textfile collector, such as
# C:\Program Files\windows_exporter\textfile_inputs\hnsgate.prom
# helm's --set drops backslashes: use --set-literal, a values file or forward slashes.
metricsFile: ""

# Install alerts.yaml as a PrometheusRule of the Prometheus Operator, with the labels by which your Prometheus selects rules.
prometheusRule:
  enabled: false
  labels: {}

# What make image built, from wherever you pushed it. No registry has the default.
image: hnsgate:VERSION
imagePullPolicy: "" # Kubernetes' default
imagePullSecrets: [] # such as [{name: registry}]

# Added to kubernetes.io/os: windows. Two releases must not select the same node.
nodeSelector: {}
affinity: {}
tolerations:
  - operator: Exists # node.kubernetes.io/not-ready among them

priorityClassName: system-node-critical
resources:
  requests: {cpu: 5m, memory: 64Mi}
podLabels: {}
podAnnotations: {}

# More flags for install. Of these, mode off uses only --conf-dir and --bin-dir.
extraArgs: []

# A pod is unready while its node is, and counts against this. The gate stays
# in place while a pod is replaced, so a large value costs no availability.
maxUnavailable: 10

# How long a new pod must be ready before the roll-out goes on.
minReadySeconds: 0
