{{- $before := "pre-install,pre-upgrade,pre-rollback,pre-delete" }}
{{- $after := "post-install,post-upgrade,post-rollback,post-delete" }}
{{- range list
  (dict "kind" "ConfigMap" "name" "a-heavy" "events" $before "weight" 10)
  (dict "kind" "Job" "name" "migrate" "events" "pre-install,pre-upgrade" "weight" 9 "policy" "hook-succeeded,hook-failed")
  (dict "kind" "ConfigMap" "name" "twin" "events" $before)
  (dict "kind" "Secret" "name" "twin" "events" $before "policy" "hook-succeeded")
  (dict "kind" "ConfigMap" "name" "by-name" "events" $before "policy" "before-hook-creation,hook-succeeded")
  (dict "kind" "ServiceAccount" "name" "z-light" "events" $before "weight" -5 "policy" "hook-failed")
  (dict "kind" "Pod" "name" "announce" "events" $after)
  (dict "kind" "ConfigMap" "name" "both-sides" "events" "pre-upgrade,post-upgrade" "weight" 1)
  (dict "kind" "ConfigMap" "name" "never" "events" "crd-install")
  (dict "kind" "ConfigMap" "name" "test-data" "events" "test" "weight" -1)
  (dict "kind" "Pod" "name" "test-front" "events" "test" "policy" "hook-succeeded")
  (dict "kind" "Pod" "name" "test-back" "events" "test-success")
}}
{{- include "hooks.hook" (set . "root" $) }}
{{- end }}
