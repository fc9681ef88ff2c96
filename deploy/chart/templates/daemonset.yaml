{{- $mode := .Values.mode | default "off" }}
{{- $program := printf `%%CONTAINER_SANDBOX_MOUNT_POINT%%\hnsgate\%s-win.exe` .Values.cni }}
{{- $extra := toStrings .Values.extraArgs }}
{{- $folders := list }}
{{- $previous := "" }}
{{- range $extra }}
  {{- if or (regexMatch "^--?(conf|bin)-dir(=|$)" .) (regexMatch "^--?(conf|bin)-dir$" $previous) }}
    {{- $folders = append $folders . }}
  {{- end }}
  {{- $previous = . }}
{{- end }}
{{- $args := concat (list "uninstall" "--watch") $folders }}
{{- $probe := concat (list $program "doctor" "--brief" "--expect=removed") $folders }}
{{- if ne $mode "off" }}
  {{- $probe = list $program "doctor" "--brief" "--expect=installed" }}
  {{- /* A flag that is left out keeps its value on the node, so these are cleared unless a later one sets them. */}}
  {{- $args = list "install" "--pod" "--service" "--watch" (print "--" $mode) "--timeout=" "--node-ip=" "--interface=" }}
  {{- $args = concat $args (list "--repair=" "--repair-skip=" "--crictl=" "--metrics-file=" "--conf-dir=" "--bin-dir=") }}
  {{- if .Values.repair }}
    {{- $args = append $args "--repair" }}
    {{- range .Values.repairSkip }}{{ $args = append $args (print "--repair-skip=" .) }}{{ end }}
  {{- end }}
  {{- if kindIs "slice" .Values.skip }}{{ $args = append $args (print "--skip=" (join "," .Values.skip)) }}{{ end }}
  {{- if .Values.holdForHostIP }}{{ $args = append $args "--node-ip=$(HNSGATE_HOST_IP)" }}{{ end }}
  {{- with .Values.metricsFile }}{{ $args = append $args (print "--metrics-file=" .) }}{{ end }}
  {{- $args = concat $args $extra }}
{{- end }}
{{- /* The name is the release's, as the selector is, and that cannot change. */}}
{{- $labels := dict "app.kubernetes.io/name" .Release.Name "app.kubernetes.io/instance" .Release.Name "app.kubernetes.io/part-of" "hnsgate" "app.kubernetes.io/managed-by" .Release.Service "app.kubernetes.io/version" .Chart.AppVersion "helm.sh/chart" (print .Chart.Name "-" .Chart.Version) -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable }}
  {{- with .Values.minReadySeconds }}
  minReadySeconds: {{ . }}
  {{- end }}
  template:
    metadata:
      labels:
        {{- range $label, $value := merge (dict) $labels (.Values.podLabels | default dict) }}
        {{ $label }}: {{ quote $value }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- range $key, $value := . }}
        {{ $key }}: {{ quote $value }}
        {{- end }}
      {{- end }}
    spec:
      nodeSelector:
        {{- range $label, $value := merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "windows") }}
        {{ $label }}: {{ quote $value }}
        {{- end }}
      # A HostProcess pod needs no pod network, so it also runs on a node that has none.
      hostNetwork: true
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: NT AUTHORITY\SYSTEM
      {{- range list "affinity" "imagePullSecrets" "priorityClassName" "tolerations" }}
      {{- if get $.Values . }}
      {{ . }}: {{ toJson (get $.Values .) }}
      {{- end }}
      {{- end }}
      automountServiceAccountToken: false
      containers:
        - name: install
          image: {{ quote .Values.image }}
          {{- with .Values.imagePullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          command: {{ toJson (list $program) }}
          args: {{ toJson $args }}
          env:
            - name: HNSGATE_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: HNSGATE_HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          readinessProbe:
            exec:
              command: {{ toJson $probe }}
            {{- if eq $mode "off" }}
            periodSeconds: 5 # The roll-out waits for this, and the release is removed soon after.
            {{- else }}
            periodSeconds: 30 # Each exec leaves a goroutine behind in the runtime's shim.
            {{- end }}
            timeoutSeconds: 60 # doctor waits for a slow HNS.
            failureThreshold: 1
          resources: {{ toJson .Values.resources }}
