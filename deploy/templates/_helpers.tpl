{{/* A StatefulSet's name gets a suffix of 11 in a label of at most 63. */}}
{{- define "streammeans.name" -}}
{{- $name := printf "%s-streammeans" .Release.Name -}}
{{- ternary .Release.Name $name (contains "streammeans" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "streammeans.selector" -}}
app.kubernetes.io/name: streammeans
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "streammeans.labels" -}}
{{ include "streammeans.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* A value as a variable holds it. Helm by itself would write a million as 1e+06. */}}
{{- define "streammeans.text" -}}
{{- if kindIs "slice" . -}}
{{- range $index, $item := . }}{{ if $index }},{{ end }}{{ include "streammeans.text" $item }}{{ end -}}
{{- else if kindIs "string" . -}}
{{- . -}}
{{- else -}}
{{- toJson . -}}
{{- end -}}
{{- end -}}

{{- define "streammeans.variables" -}}
- name: STREAMMEANS_BROKERS
  value: {{ .Values.brokers | quote }}
- name: STREAMMEANS_INPUT_TOPIC
  value: {{ .Values.inputTopic | quote }}
{{- range $name, $value := .Values.options }}
{{- /* YAML reads a bare on or off as true or false. */}}
{{- if and (kindIs "bool" $value) (has $name (list "page" "baseline" "half-life")) }}
{{- $value = ternary "on" "off" $value }}
{{- end }}
- name: STREAMMEANS_{{ $name | replace "-" "_" | upper }}
  value: {{ include "streammeans.text" $value | quote }}
{{- end }}
{{- range $name, $value := .Values.kafka }}
- name: STREAMMEANS_KAFKA_{{ $name | replace "." "_" | upper }}
  value: {{ include "streammeans.text" $value | quote }}
{{- end }}
{{- if .Values.secretName }}
- name: STREAMMEANS_SECRETS
  value: /etc/streammeans/secrets
{{- end }}
{{- with .Values.env }}
{{ toYaml . }}
{{- end }}
{{- end -}}
