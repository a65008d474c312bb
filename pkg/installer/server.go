package installer

import (
	"cmp"
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/pkg/client"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// storageNote is the ConfigMap, kept by Delete, that says where the history is.
const storageNote = bundled.Server + "-storage"

// AdminConfig returns the administrator's config of a server that is ready. Its
// address is the advertised one, by default a name within the cluster.
func (i *Installation) AdminConfig(ctx context.Context) (config client.Config, err error) {
	if !i.isServer() {
		return config, problem.New(problem.Invalid, "%s is no server, and has no administrator", i)
	}
	d, err := i.installed(ctx)
	if err != nil {
		return config, err
	}
	s := d.settings
	secret, err := i.kube.CoreV1().Secrets(i.release.GetNamespace()).Get(ctx, s.AdminSecret, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return config, failure(err, "reading the administrator's config")
	}
	// The parser's error could quote the token.
	if err != nil || yaml.Unmarshal(secret.Data[bundled.AdminKey], &config) != nil || config.Server == "" {
		return client.Config{}, problem.New(problem.NotFound, "Secret %s/%s is missing or damaged, and the server writes it when it starts: "+
			"run kubectl rollout restart deployment/%s -n %[1]s", i.release.GetNamespace(), s.AdminSecret, i.release.GetName())
	}
	return config, nil
}

// earlierValues are the installation's or, for a server that was deleted, those
// that lead back to its history. They are nil if there are none.
func (i *Installation) earlierValues(ctx context.Context, h history) ([]byte, error) {
	// An agent's failed install proves nothing of its rights: see checkRights.
	if h.deployed() || h.base != nil && i.isServer() {
		return h.content.GetValues(), nil
	}
	return i.notedStorage(ctx)
}

func (i *Installation) notedStorage(ctx context.Context) ([]byte, error) {
	if !i.isServer() || i.kube == nil {
		return nil, nil
	}
	note, err := i.kube.CoreV1().ConfigMaps(i.release.GetNamespace()).Get(ctx, storageNote, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, failure(err, "looking for earlier history")
	}
	noted := []byte(note.Data["values.json"])
	if json.Unmarshal(noted, new(settings)) != nil {
		return nil, problem.New(problem.Invalid, "ConfigMap %s/%s is damaged: delete it, and give the storage's settings again", note.Namespace, note.Name)
	}
	return noted, nil
}

// checkStorage refuses another driver once the server has run. It would start
// with no history and a new authority, and so shut out every agent.
func (i *Installation) checkStorage(ctx context.Context, s settings) error {
	noted, err := i.notedStorage(ctx)
	var old settings
	if err != nil || noted == nil {
		return err
	}
	if err := json.Unmarshal(noted, &old); err != nil || old.Storage.Driver == s.Storage.Driver {
		return err
	}
	namespace := i.release.GetNamespace()
	if _, err := i.kube.CoreV1().Secrets(namespace).Get(ctx, old.KeySecret, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil
	}
	return problem.New(problem.Conflict, "the history of %s is in %s, and %s would start empty: copy it with flotilla-server migrate or give it up, "+
		"then delete ConfigMap %s/%s and repeat this", i, old.Storage.Driver, s.Storage.Driver, namespace, storageNote)
}

// advertise tells the server its load balancer's address, unless it was given one.
func (i *Installation) advertise(ctx context.Context, s settings, sofar Result) (Result, error) {
	if s.Service.Type != string(corev1.ServiceTypeLoadBalancer) || s.Advertise != "" {
		return sofar, nil
	}
	var address string
	err := i.await(ctx, func(ctx context.Context) (string, error) {
		service, err := i.kube.CoreV1().Services(i.release.GetNamespace()).Get(ctx, i.release.GetName(), metav1.GetOptions{})
		if err != nil {
			return "", failure(err, "reading the server's Service")
		}
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			if address = cmp.Or(ingress.Hostname, ingress.IP); address != "" {
				return "", nil
			}
		}
		return "Service " + service.Name + " has no address from a load balancer; if the cluster has none, use the type ClusterIP or NodePort", nil
	})
	if err != nil || address == s.Service.LoadBalancerAddress {
		return sofar, err
	}
	result, _, err := i.change(ctx, with(nil, "service", "loadBalancerAddress", address))
	result.Objects = append(sofar.Objects, result.Objects...)
	return result, err
}
