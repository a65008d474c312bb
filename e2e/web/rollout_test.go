package web_test

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestPlanAndRollout(t *testing.T) {
	t.Parallel()
	u := signedIn(t, scene(t))
	const clusters = "ams-1 fra-1 nyc-1"
	u.cli.OK("apply", plan(t, entry(t, "search/search", "1.0.0", clusters)))
	id := plan(t, entry(t, "search/search", "1.1.0", clusters+" sin-1", "{inline: {mode: fast, password: planned-secret}}"), "--wave", "canary:1", "--approval")

	u.visit("/rollouts")
	u.Fill("[name=id]", id)
	// What is typed survives a refresh.
	u.Await("window.done ??= refresh().then(() => window.refreshed = true), window.refreshed")
	u.Press("Enter")
	u.Shows("main", "3 to change", "1 unplanned", "data.mode: live → fast", "search-1.0.0 → search-1.1.0", "once approved")
	u.Await(`!/planned-secret|cGxhbm5lZC/.test(document.documentElement.outerHTML)`)
	u.inspect("plan")
	u.Activate("#apply")
	u.Activate("dialog[open] .primary")

	u.Shows("#standing", "awaiting approval")
	u.Shows("#wave-canary", "1/1 ready")
	u.inspect("rollout")
	rollout := u.Await(`location.pathname.split("/")[2]`)
	u.Activate("#pause button")
	u.Shows("#standing", "paused")
	u.Activate("#resume button")
	u.Activate("#approve-rest button")
	u.Shows("#standing", "succeeded")
	u.Shows("#wave-rest", "2/2 ready", "approved by admin")

	// Enter, pressed twice by mistake, lands on Cancel.
	u.Activate("#undo")
	u.Shows("dialog[open]", "uninstalled")
	u.inspect("confirm")
	u.Press("Enter")
	u.Lacks("dialog[open]")
	fleettest.Mentions(t, u.cli.OK("rollout", "status", rollout), "succeeded")
	u.Activate("#undo")
	u.Activate("dialog[open] .primary")
	u.Shows("#standing", "undone")
	u.Shows("#wave-rest", "rolled back to revision 1")

	u.visit("/audit?user=admin&outcome=succeeded")
	u.Shows("tbody", "undo-rollout", "approve-rollout", rollout, "127.0.0.1")
	u.inspect("audit")
	// A phone shows the whole of an entry without scrolling sideways.
	u.Resize(390, 800)
	u.Await(`innerWidth === 390 && [...document.querySelectorAll("tbody td")].every(e => e.getBoundingClientRect().right <= 390)`)
}

func TestHaltedRolloutIsFollowedAndSkipped(t *testing.T) {
	t.Parallel()
	u := signedIn(t, scene(t))
	id := plan(t, entry(t, "mail/mail", "1.0.0", "ams-1 fra-1 nyc-1", "{clusters: [fra-1], inline: {broken: true}}"), "--wave", "canary:1", "--approval", "--parallel", "1")
	u.Open(strings.TrimSpace(u.cli.OK("ui", id, "--print")))
	u.Shows("h1", "Plan "+id)
	fleettest.Mentions(t, u.cli.Fails("ui", "mail", "--print"), "is not the ID of a plan")
	rollout := strings.TrimSpace(u.cli.OK("apply", id, "--detach"))
	u.Open(strings.TrimSpace(u.cli.OK("ui", rollout, "--print")))
	u.Shows("#standing", "awaiting approval")

	// What someone else does arrives without a reload, and the focus stays.
	u.Focus("#wave-canary a")
	u.Await("window.sameDocument = true")
	u.cli.Fails("rollout", "approve", rollout)
	u.Shows("#standing", "halted")
	u.Await(`window.sameDocument && document.activeElement.matches("#wave-canary a")`)
	u.Shows("#wave-rest", "1 failed, 1 untouched", "not valid")
	u.inspect("halted")
	u.Activate("#retry button")
	u.Await("!window.sameDocument")
	u.Activate("#skip")
	u.Activate("dialog[open] .primary")
	u.Shows("#wave-rest", "1 ready, 1 failed")
	u.visit("/rollouts")
	u.Shows("tbody", rollout, id, "mail/mail")
	u.inspect("rollouts")
}
