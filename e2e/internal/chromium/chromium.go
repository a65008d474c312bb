// Package chromium drives the headless Chromium on PATH, by its DevTools protocol.
package chromium

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-rod/rod/lib/cdp"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// Browser is a running Chromium. It reaches only 127.0.0.1, and accepts any certificate.
type Browser struct {
	process *testbed.Process
	client  *cdp.Client
	// tabs has each *Tab by its session.
	tabs sync.Map
}

// Start keeps the profile and the log in dir.
func Start(ctx context.Context, dir string) (*Browser, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("the dashboard's tests need Chromium: %w", err)
	}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
		--disable-sync --no-proxy-server --disable-dev-shm-usage --disable-crash-reporter --ignore-certificate-errors --remote-debugging-port=0`)
	args = append(args, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+filepath.Join(dir, "profile"), "about:blank")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	b := &Browser{}
	if b.process, err = (testbed.Command{Path: path, Args: args, Log: filepath.Join(dir, "chromium.log")}).Start(); err != nil {
		return nil, err
	}
	err = b.process.Await(ctx, func(ctx context.Context) error {
		text, err := os.ReadFile(filepath.Join(dir, "profile", "DevToolsActivePort"))
		if err == nil {
			b.client, err = cdp.StartWithURL(ctx, "ws://127.0.0.1:"+strings.Join(strings.Fields(string(text)), ""), nil)
		}
		return err
	})
	if err != nil {
		b.process.Kill()
		return nil, err
	}
	// The events end with the process.
	go func() {
		for event := range b.client.Event() {
			if tab, ok := b.tabs.Load(event.SessionID); ok {
				tab.(*Tab).hear(event)
			}
		}
	}()
	return b, nil
}

// Close ends the browser.
func (b *Browser) Close() { b.process.Kill() }

type params = map[string]any

// call decodes the answer into result, unless that is nil.
func (b *Browser) call(ctx context.Context, session, method string, with params, result any) error {
	answer, err := b.client.Call(ctx, session, method, with)
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(answer, result)
}
