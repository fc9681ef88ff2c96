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
{{- if ne $mode "off" }}
  {{- $args = list "install" "--watch" }}
  {{- if eq $mode "observe" }}{{ $args = append $args "--observe" }}{{ end }}
  {{- if .Values.repair }}{{ $args = append $args "--repair" }}{{ end }}
  {{- if .Values.holdForHostIP }}{{ $args = append $args "--node-ip=$(HNSGATE_HOST_IP)" }}{{ end }}
  {{- with .Values.metricsFile }}{{ $args = append $args (print "--metrics-file=" .) }}{{ end }}
  {{- $args = concat $args $extra }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}
        app.kubernetes.io/part-of: hnsgate
    spec:
      nodeSelector:
        {{- range $label, $value := merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "windows") }}
        {{ $label }}: {{ quote $value }}
        {{- end }}
      # A HostProcess pod needs no pod network, so it can mend a node that has none.
      hostNetwork: true
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: NT AUTHORITY\SYSTEM
      tolerations:
        - operator: Exists # node.kubernetes.io/not-ready among them
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      containers:
        - name: install
          image: {{ quote .Values.image }}
          command: {{ toJson (list $program) }}
          args: {{ toJson $args }}
          env:
            - name: HNSGATE_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: HNSGATE_HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          {{- if ne $mode "off" }}
          readinessProbe:
            exec:
              command: {{ toJson (concat (list $program "doctor" "--brief") $folders) }}
            periodSeconds: 30 # each exec leaves a goroutine behind in the runtime's shim
            timeoutSeconds: 60 # doctor waits for a slow HNS
            failureThreshold: 1
          {{- end }}
          resources:
            requests:
              cpu: 5m
              memory: 32Mi
