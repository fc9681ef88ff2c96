{{- with .Values.prometheusRule }}
{{- if .enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- range $label, $value := merge (dict "app.kubernetes.io/part-of" "hnsgate") (.labels | default dict) }}
    {{ $label }}: {{ quote $value }}
    {{- end }}
spec: {{- $.Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
