package chaos

import (
	"context"
	"net/http"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/chaos/internal/proxy"
)

func (p *play) anyEnd() proxy.End { return proxy.End(p.random.IntN(3)) }

func cutLink(ctx context.Context, p *play) error {
	p.link.Unplug()
	if p.coin() {
		p.open(deliver)
	}
	err := sleep(ctx, p.upTo(shortLease+time.Second))
	p.link.Plug()
	p.mend()
	return err
}

// silenceLink breaks nothing that could come back, so recovery includes the
// time that it takes to notice. So do the other two silences.
func silenceLink(_ context.Context, p *play) error {
	p.link.Silence(p.anyEnd())
	p.mend()
	return nil
}

func cutCLI(ctx context.Context, p *play) error {
	for _, r := range p.releases {
		r.gateway.Unplug()
	}
	p.open(deliver)
	err := sleep(ctx, p.upTo(time.Second))
	for _, r := range p.releases {
		r.gateway.Plug()
	}
	p.mend()
	return err
}

func silenceCLI(_ context.Context, p *play) error {
	for _, r := range p.releases {
		r.gateway.Silence(proxy.NeitherEnd)
	}
	p.mend()
	return nil
}

// cutAPI loses what is held, a request or its reply, in the only way that TCP
// can: with its connection.
func cutAPI(ctx context.Context, p *play) error {
	p.api.Unplug()
	p.dropRequests()
	err := sleep(ctx, p.upTo(time.Second))
	p.api.Plug()
	p.mend()
	return err
}

func silenceAPI(_ context.Context, p *play) error {
	p.api.Silence(proxy.NeitherEnd)
	p.mend()
	return nil
}

func repeatRequest(_ context.Context, p *play) error {
	p.open(deliverTwice)
	p.mend()
	return nil
}

// lateRequest breaks the connection, and yet delivers the writes that were on
// it, once the agent has made them again and the operations have ended.
func lateRequest(ctx context.Context, p *play) error {
	turns := p.turns
	p.api.Unplug()
	p.api.Plug()
	p.mend()
	if err := p.recover(ctx); err != nil {
		return err
	}
	p.deliverLate(turns)
	return nil
}

func throttleAPI(ctx context.Context, p *play) error {
	refusal := &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{}}
	if p.coin() {
		refusal.Header.Set("Retry-After", "1")
	}
	p.traffic.refusal.Store(refusal)
	p.open(deliver)
	err := sleep(ctx, time.Second+p.upTo(shortLease))
	p.traffic.refusal.Store(nil)
	p.mend()
	return err
}

func restartAPI(ctx context.Context, p *play) error {
	p.KillAPIServer()
	p.open(deliver)
	err := p.StartAPIServer(ctx)
	p.mend()
	return err
}

// dropRequests makes sure that no held request of the agent is ever delivered.
func (p *play) dropRequests() {
	for _, t := range p.turns {
		if t.place == toAPI {
			t.open(drop)
		}
	}
}

// deliverLate returns when the API server has answered each held request.
func (p *play) deliverLate(turns []*turn) {
	for _, t := range turns {
		if t.holdsRequest() {
			p.copied[t.ref.GetNamespace()] = t.createdHook()
		}
		t.open(deliverLate)
	}
	for _, t := range turns {
		if t.holdsRequest() {
			<-t.left
		}
	}
}
