package chaos

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/flotilla-sh/flotilla/e2e/chaos/internal/proxy"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// startAgent starts the rig's first agent, and the proxies on both sides of it.
func (r *rig) startAgent(ctx context.Context, admin client.Config) error {
	kubeconfig, err := r.startAPIGateway(ctx)
	if err != nil {
		return err
	}
	token, err := r.startLink(ctx, admin)
	if err != nil {
		return err
	}
	r.agentArgs = []string{"--join", token, "--kubeconfig", kubeconfig, "--namespace", r.name}
	return r.launchAgent()
}

// launchAgent starts one more replica, which becomes the rig's agent.
func (r *rig) launchAgent() error {
	r.replicas++
	agent := r.fleet.Agent(fmt.Sprint(r.replicas), append(r.agentArgs, "--transport", string(r.carrier))...)
	r.agent, r.closers = agent, append(r.closers, func() { agent.Kill() })
	return agent.Launch()
}

// startAPIGateway returns a kubeconfig that leads to it.
func (r *rig) startAPIGateway(ctx context.Context) (string, error) {
	upstream, err := rest.TransportFor(r.Config)
	if err != nil {
		return "", err
	}
	r.traffic = &apiTraffic{checkpoints: &r.checkpoints, upstream: upstream}
	if r.api, err = proxy.NewGateway(ctx, strings.TrimPrefix(r.Config.Host, "https://"), r.traffic); err != nil {
		return "", err
	}
	r.closers = append(r.closers, r.api.Close)

	config := clientcmdapi.NewConfig()
	config.CurrentContext = r.name
	config.Contexts[r.name] = &clientcmdapi.Context{Cluster: r.name, AuthInfo: r.name}
	config.Clusters[r.name] = &clientcmdapi.Cluster{Server: "https://" + r.api.Addr, CertificateAuthorityData: r.api.Certificate}
	config.AuthInfos[r.name] = &clientcmdapi.AuthInfo{Token: r.Config.BearerToken}
	path := filepath.Join(r.dir, "kubeconfig")
	return path, clientcmd.WriteToFile(*config, path)
}

// startLink returns a join token whose address for the rig's carrier is the link's.
func (r *rig) startLink(ctx context.Context, admin client.Config) (string, error) {
	text, err := r.fleet.AddCluster(ctx, r.name)
	if err != nil {
		return "", err
	}
	token, err := jointoken.Parse(text)
	if err != nil {
		return "", err
	}
	if r.relayed {
		if r.relay, err = proxy.NewRelay(ctx, token, authorityOf(admin)); err != nil {
			return "", err
		}
		token, r.closers = r.relay.Token, append(r.closers, r.relay.Close)
	}
	address := &token.GrpcAddress
	if r.carrier == fleet.NATS {
		address = &token.NatsAddress
	}
	if r.link, err = proxy.NewCable(ctx, *address); err != nil {
		return "", err
	}
	*address, r.closers = r.link.Addr, append(r.closers, r.link.Close)
	return jointoken.Format(token)
}
