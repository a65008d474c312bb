package oidcserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
)

// LogIn does as a user at a browser who is sent to page: it fills in the
// issuer's form, and follows the redirects back to the client.
func (s *Server) LogIn(ctx context.Context, page, user string) error {
	browser := s.browser()
	form, err := visit(ctx, browser, page, nil)
	if err != nil {
		return err
	}
	_, err = visit(ctx, browser, s.URL+"/login/username", url.Values{"id": {form.Query().Get("authRequestID")}, "username": {user}, "password": {user}})
	return err
}

// AnswerDevice does as a user who logs in on a device's page, and allows or denies it.
func (s *Server) AnswerDevice(ctx context.Context, page, user string, allow bool) error {
	browser := s.browser()
	form, err := visit(ctx, browser, page, nil)
	if err != nil {
		return err
	}
	login := url.Values{"user_code": {form.Query().Get("user_code")}, "username": {user}, "password": {user}}
	if _, err := visit(ctx, browser, s.URL+"/device/login", login); err != nil {
		return err
	}
	_, err = visit(ctx, browser, s.URL+"/device/confirm?action="+map[bool]string{true: "allowed", false: "denied"}[allow], nil)
	return err
}

func (s *Server) browser() *http.Client {
	jar, _ := cookiejar.New(nil) // It never fails.
	return &http.Client{Transport: s.http.Client().Transport, Jar: jar}
}

// visit gets a page, or posts a form to it, and returns where the browser ends up.
func visit(ctx context.Context, browser *http.Client, page string, form url.Values) (*url.URL, error) {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, page, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := browser.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", response.Request.URL.Path, response.Status, body)
	}
	return response.Request.URL, err
}
