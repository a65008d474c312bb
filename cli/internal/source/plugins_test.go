package source_test

import (
	"runtime"
	"testing"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const rewriter = `#!/bin/sh
sed "s/colour: red/colour: $1-$2/"
printf -- '---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: added\n'
`

func TestPostRenderer(t *testing.T) {
	u := newUser(t)
	u.chart("app", "1.0.0")
	u.write("app/templates", map[string]string{
		"NOTES.txt":  "not: [YAML",
		"empty.yaml": "# nothing\n",
		"many.yaml": `{{- range until 12 }}
---
# A comment.
apiVersion: v1
kind: ConfigMap
metadata: {name: "n{{ . }}", annotations: {}}
data:
    colour: red
{{- end }}
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hook
  annotations:
    helm.sh/hook: pre-install
data:
  colour: red
`,
	})
	u.write("HELM_DATA_HOME/plugins/folder", map[string]string{"run.sh": rewriter, "plugin.yaml": `apiVersion: v1
type: postrenderer/v1
name: paint
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
  - command: "false"
  - {os: plan9, command: "false"}
  - {os: ` + runtime.GOOS + `, command: "sh ${HELM_PLUGIN_DIR}/run.sh", args: [$HELM_PLUGIN_NAME]}
`})
	u.agrees("colour: paint-dark blue", "app", "--post-renderer", "paint", "--post-renderer-args", "dark blue")

	u.write(".", map[string]string{
		"paint.sh": rewriter, "fail.sh": "#!/bin/sh\necho no overlay >&2; exit 3", "garble.sh": "#!/bin/sh\necho 'a: ['",
	})
	plugin := u.gives("", "app", "--post-renderer", "paint", "--post-renderer-args", "$HOME")
	u.gives(plugin, "app", "--post-renderer", "./paint.sh", "--post-renderer-args", "paint", "--post-renderer-args", "$HOME")
	u.refuses(problem.Chart, "exit status 3: no overlay", "app", "--post-renderer", "./fail.sh")
	u.refuses(problem.Chart, "empty output", "app", "--post-renderer", "true")
	u.refuses(problem.Chart, "empty output", "app", "--post-renderer", "echo", "--post-renderer-args", "# a comment")
	u.refuses(problem.Chart, "not a stream of YAML objects", "app", "--post-renderer", "./garble.sh")
	u.refuses(problem.Chart, "not a stream of YAML objects", "app", "--post-renderer", "echo", "--post-renderer-args", "done")
	u.refuses(problem.Limit, "limit of 64 MiB", "app", "--post-renderer", "yes")
	u.refuses(problem.Invalid, "neither an installed Helm plugin", "app", "--post-renderer", "no-such-renderer")
}

func TestDownloaderPlugins(t *testing.T) {
	const script = "#!/bin/sh\nshift $(($# - 1))\ncat \"site/${1#*://*/}\"\n"
	u := newUser(t)
	u.publish("app", "1.0.0")
	u.write("site", map[string]string{"values.yaml": "from: plugin"})
	u.write("HELM_DATA_HOME/plugins", map[string]string{
		"old/get.sh":      script,
		"old/plugin.yaml": "name: old\nversion: 0.1.0\ndownloaders: [{command: get.sh download, protocols: [bucket]}]\n",
		"new/get.sh":      script,
		"new/plugin.yaml": `apiVersion: v1
type: getter/v1
name: new
version: 0.1.0
runtime: subprocess
config: {protocols: [vault]}
runtimeConfig:
  protocolCommands: [{protocols: [vault], platformCommand: [{command: get.sh}]}]
`,
	})
	u.helm("repo", "add", "ours", "bucket://charts")
	u.agrees("plugin", "ours/app", "-f", "vault://team/values.yaml")
	u.agrees("1.0.0", "app", "--repo", "vault://charts")
	u.refuses(problem.Chart, "the plugin for bucket:// failed", "bucket://charts/missing.tgz")
}
