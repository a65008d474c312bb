package chromium

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod/lib/cdp"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// Tab is a page with cookies of its own. Any failure ends its test, and so does
// an exception, an error on the console or a breach of the content policy.
type Tab struct {
	t       *testing.T
	browser *Browser
	session string

	mu         sync.Mutex
	complaints []string
}

// NewTab returns a tab that is closed with the test.
func (b *Browser) NewTab(t *testing.T) *Tab {
	t.Helper()
	var made struct{ BrowserContextID, TargetID, SessionID string }
	fleettest.Check(t, b.call(t.Context(), "", "Target.createBrowserContext", nil, &made))
	fleettest.Check(t, b.call(t.Context(), "", "Target.createTarget", params{"url": "about:blank", "browserContextId": made.BrowserContextID}, &made))
	fleettest.Check(t, b.call(t.Context(), "", "Target.attachToTarget", params{"targetId": made.TargetID, "flatten": true}, &made))
	tab := &Tab{t: t, browser: b, session: made.SessionID}
	b.tabs.Store(tab.session, tab)
	t.Cleanup(func() {
		_ = b.call(context.Background(), "", "Target.disposeBrowserContext", params{"browserContextId": made.BrowserContextID}, nil)
		tab.mu.Lock()
		defer tab.mu.Unlock()
		for _, complaint := range tab.complaints {
			t.Errorf("the browser complains: %.1000s", complaint)
		}
	})
	tab.do("Runtime.enable", nil, nil)
	tab.do("Log.enable", nil, nil)
	tab.do("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	tab.Resize(1280, 800)
	return tab
}

func (tab *Tab) hear(event *cdp.Event) {
	var about struct {
		Type  string
		Entry struct{ Level, Source, Text, URL string }
	}
	_ = json.Unmarshal(event.Params, &about)
	refused := strings.Contains(about.Entry.Text, "status of 4") && !strings.Contains(about.Entry.URL, "/static/")
	// Chromium also logs each page that is served as a refusal, or while its server is away.
	expected := about.Entry.Source == "network" && (refused || strings.Contains(about.Entry.Text, "net::ERR_CONNECTION_"))
	if event.Method == "Runtime.exceptionThrown" || about.Type == "error" || about.Entry.Level == "error" && !expected {
		tab.mu.Lock()
		defer tab.mu.Unlock()
		tab.complaints = append(tab.complaints, string(event.Params))
	}
}

func (tab *Tab) do(method string, with params, result any) {
	tab.t.Helper()
	fleettest.Check(tab.t, tab.browser.call(tab.t.Context(), tab.session, method, with, result))
}

// Await waits until an expression is true, on whichever page has loaded, and returns it as text.
func (tab *Tab) Await(expression string) (value string) {
	tab.t.Helper()
	fleettest.Eventually(tab.t, func() error {
		var answer struct {
			Result struct{ Value struct{ Value, Page string } }
		}
		script := `(() => { let v; try { v = document.readyState === "complete" && !window.left && (` + expression + `) } catch {}
			return v ? {value: String(v)} : {page: location.href + "\n" + document.body?.innerText} })()`
		err := tab.browser.call(tab.t.Context(), tab.session, "Runtime.evaluate", params{"expression": script, "returnByValue": true}, &answer)
		if value = answer.Result.Value.Value; err == nil && value == "" {
			err = fmt.Errorf("%s is not true on %.3000s", expression, answer.Result.Value.Page)
		}
		return err
	})
	return value
}

// Open loads a page.
func (tab *Tab) Open(url string) {
	tab.t.Helper()
	tab.Await("window.left = true")
	tab.do("Page.navigate", params{"url": url}, nil)
	tab.Await("true")
}

func find(selector string) string { return "document.querySelector(" + strconv.Quote(selector) + ")" }

// Shows waits until an element has all these texts, and returns all of its own.
func (tab *Tab) Shows(selector string, texts ...string) string {
	tab.t.Helper()
	wanted, _ := json.Marshal(append(texts, "")) //nolint:errchkjson // They are strings.
	return tab.Await(fmt.Sprintf("%s.every(text => %s.innerText.includes(text)) && %[2]s.innerText", wanted, find(selector)))
}

// Lacks waits until no element matches.
func (tab *Tab) Lacks(selector string) {
	tab.t.Helper()
	tab.Await("!" + find(selector))
}

// Focus waits until an element has taken the focus.
func (tab *Tab) Focus(selector string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("%s.focus() ?? document.activeElement === %[1]s", find(selector)))
}

// Activate presses Enter on an element, so what a keyboard can't reach fails.
func (tab *Tab) Activate(selector string) {
	tab.t.Helper()
	tab.Focus(selector)
	tab.Press("Enter")
}

// Fill types into a field.
func (tab *Tab) Fill(selector, text string) {
	tab.t.Helper()
	tab.Focus(selector)
	tab.do("Input.insertText", params{"text": text}, nil)
}

// Press takes a key's name, as in KeyboardEvent.key.
func (tab *Tab) Press(key string) {
	tab.t.Helper()
	code := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}[key]
	tab.do("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": map[string]string{"Enter": "\r"}[key]}, nil)
}

// Resize sets the window's size.
func (tab *Tab) Resize(width, height int) {
	tab.t.Helper()
	tab.do("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// Prefer sets the system's theme, "light" or "dark".
func (tab *Tab) Prefer(theme string) {
	tab.t.Helper()
	tab.do("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": theme}}}, nil)
}

// Screenshot writes the window to a PNG file.
func (tab *Tab) Screenshot(path string) {
	tab.t.Helper()
	var shot struct{ Data []byte }
	tab.do("Page.captureScreenshot", nil, &shot)
	fleettest.Check(tab.t, os.WriteFile(path, shot.Data, 0o600))
}

// Cookie is one that the browser holds.
type Cookie struct {
	Name, Value, SameSite string
	Secure, HTTPOnly      bool
	Expires               float64
}

// Cookies returns those of the page.
func (tab *Tab) Cookies() []Cookie {
	tab.t.Helper()
	var jar struct{ Cookies []Cookie }
	tab.do("Network.getCookies", nil, &jar)
	return jar.Cookies
}
