package login

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/oauth2"
)

// ByDevice logs in by a code that the user enters on any device, and that it
// gives to show with the page for it.
func (i Issuer) ByDevice(ctx context.Context, show func(page, code string)) (Session, error) {
	ctx, p, err := i.discover(ctx)
	if err != nil {
		return Session{}, err
	}
	if p.party.OAuth.Endpoint.DeviceAuthURL == "" {
		return Session{}, fmt.Errorf("%s does not offer the device flow: log in without --device", i.URL)
	}
	var options []oauth2.AuthCodeOption
	if i.ClientSecret != "" {
		options = append(options, oauth2.SetAuthURLParam("client_secret", i.ClientSecret))
	}
	request, err := p.party.OAuth.DeviceAuth(ctx, options...)
	if err != nil {
		return Session{}, p.failed(err)
	}
	show(cmp.Or(request.VerificationURIComplete, request.VerificationURI), request.UserCode)
	answer, err := p.party.OAuth.DeviceAccessToken(ctx, request)
	if err != nil {
		return Session{}, p.failed(err)
	}
	return p.session(ctx, answer, "")
}
