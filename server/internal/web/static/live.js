// Keeps a page current, by fetching it again and changing what differs.
"use strict";

const main = document.querySelector("main");
const stale = document.getElementById("stale");
let fetched = new Date();

// patch works in place, so that focus, scrolling and typed text stay. An element
// whose ID changes is replaced: one button never turns into another.
function patch(old, next) {
  if (old.nodeName !== next.nodeName || old.getAttribute?.("id") !== next.getAttribute?.("id")) return old.replaceWith(next);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.matches("dialog[open], [aria-busy]") || old.isEqualNode(next)) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const olds = [...old.childNodes];
  const nexts = [...next.childNodes];
  nexts.forEach((node, i) => (olds[i] ? patch(olds[i], node) : old.append(node)));
  olds.slice(nexts.length).forEach((node) => node.remove());
}

// refresh returns what kept it from working, if anything.
async function refresh() {
  const response = await fetch(location.href, { headers: { "Flotilla-Refresh": "1" }, signal: AbortSignal.timeout(90_000) });
  if (response.status >= 500) return "The server is in trouble.";
  // The session has ended, or the page is no longer allowed or there.
  if (!response.ok) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  patch(main, page.querySelector("main"));
  fetched = new Date();
}

async function keepCurrent() {
  for (let pause = Number(main.dataset.refresh); pause > 0; ) {
    await new Promise((wake) => setTimeout(wake, pause));
    if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    const trouble = await refresh().catch(() => "The server can’t be reached.");
    const text = trouble ? `${trouble} This page is as it was at ${fetched.toISOString().slice(11, 19)} UTC. Trying again…` : "";
    if (stale.textContent !== text) stale.textContent = text;
    pause = trouble ? 3000 : Number(main.dataset.refresh);
  }
}

keepCurrent();
