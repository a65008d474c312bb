package podrunner

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const accountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

var (
	reference = regexp.MustCompile(`\$\([A-Za-z_][A-Za-z0-9_]*\)`)
	anyHost   = regexp.MustCompile(`^(--[a-z-]+=)(:[0-9]+)$`)
)

// command mounts the container's volumes, and returns its process.
func (s *sandbox) command(ctx context.Context) (command testbed.Command, err error) {
	mounts, err := s.mount(ctx)
	if err != nil {
		return command, err
	}
	env, err := s.variables(ctx)
	if err != nil {
		return command, err
	}
	translate := func(text string) string {
		flag, value, isFlag := strings.Cut(text, "=")
		if !isFlag {
			value = text
		}
		for path, folder := range mounts {
			if rest, within := strings.CutPrefix(value+"/", path+"/"); within && isFlag {
				return flag + "=" + filepath.Join(folder, rest)
			} else if within {
				return filepath.Join(folder, rest)
			}
		}
		return anyHost.ReplaceAllString(text, "${1}"+s.address+"${2}")
	}
	command = testbed.Command{Path: s.images[s.container.Image], Log: filepath.Join(s.folder(s.pod), "log")}
	for _, arg := range s.container.Args {
		command.Args = append(command.Args, translate(expand(arg, env)))
	}
	kubeconfig := filepath.Join(s.folder(s.pod), "kubeconfig")
	command.Env = []string{"KUBECONFIG=" + kubeconfig, "HTTPS_PROXY=http://" + s.proxy}
	for name, value := range env {
		command.Env = append(command.Env, translate(name+"="+value))
	}
	return command, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "pod",
		Contexts:       map[string]*clientcmdapi.Context{"pod": {Cluster: "pod", AuthInfo: "pod", Namespace: s.pod.Namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{"pod": {Server: s.cluster.Config.Host, CertificateAuthority: filepath.Join(mounts[accountPath], "ca.crt")}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"pod": {TokenFile: filepath.Join(mounts[accountPath], "token")}},
	}, kubeconfig)
}

func (s *sandbox) variables(ctx context.Context) (map[string]string, error) {
	api, err := url.Parse(s.cluster.Config.Host)
	if err != nil {
		return nil, err
	}
	env := map[string]string{"KUBERNETES_SERVICE_HOST": api.Hostname(), "KUBERNETES_SERVICE_PORT": api.Port()}
	for _, from := range s.container.EnvFrom {
		if from.SecretRef == nil {
			return nil, fmt.Errorf("envFrom %v is not simulated", from)
		}
		data, err := s.secret(ctx, from.SecretRef.Name)
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			env[from.Prefix+name] = string(value)
		}
	}
	for _, variable := range s.container.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = expand(variable.Value, env)
		} else if env[variable.Name], err = s.valueFrom(ctx, variable.ValueFrom); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func (s *sandbox) valueFrom(ctx context.Context, from *corev1.EnvVarSource) (string, error) {
	switch {
	case from.FieldRef != nil:
		return s.field(from.FieldRef)
	case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory":
		return strconv.FormatInt(s.container.Resources.Limits.Memory().Value(), 10), nil
	case from.SecretKeyRef == nil:
		return "", fmt.Errorf("valueFrom %v is not simulated", from)
	}
	data, err := s.secret(ctx, from.SecretKeyRef.Name)
	value, found := data[from.SecretKeyRef.Key]
	if err == nil && !found {
		err = fmt.Errorf("no key %s in Secret %s", from.SecretKeyRef.Key, from.SecretKeyRef.Name)
	}
	return string(value), err
}

func (s *sandbox) field(selector *corev1.ObjectFieldSelector) (string, error) {
	value, known := map[string]string{"metadata.name": s.pod.Name, "metadata.namespace": s.pod.Namespace, "status.podIP": s.address}[selector.FieldPath]
	if !known {
		return "", fmt.Errorf("field %s is not simulated", selector.FieldPath)
	}
	return value, nil
}

func (s *sandbox) secret(ctx context.Context, name string) (map[string][]byte, error) {
	secret, err := s.cluster.Client.CoreV1().Secrets(s.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return secret.Data, nil
}

// expand replaces each $(NAME) that is defined.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(written string) string {
		if value, defined := env[written[2:len(written)-1]]; defined {
			return value
		}
		return written
	})
}
