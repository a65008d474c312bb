// The theme, the ticket, confirmations and keys. It runs before the page is drawn.
"use strict";

const themes = ["auto", "light", "dark"];
const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "auto";

function showTheme() {
  document.getElementById("theme").textContent = `Theme: ${root.dataset.theme}`;
}

// The ticket is in the fragment, and leaves the address before it is used.
function redeemTicket() {
  const form = document.getElementById("by-ticket");
  if (form && location.pathname === "/signin" && /^#[A-Z2-7]{26,}$/.test(location.hash)) {
    form.elements.ticket.value = location.hash.slice(1);
    history.replaceState(null, "", "/signin");
    form.submit();
  }
}

addEventListener("DOMContentLoaded", showTheme);
addEventListener("DOMContentLoaded", redeemTicket);
addEventListener("hashchange", redeemTicket);

addEventListener("click", ({ target }) => {
  if (target.id === "theme") {
    root.dataset.theme = themes[(themes.indexOf(root.dataset.theme) + 1) % themes.length];
    localStorage.setItem("theme", root.dataset.theme);
    showTheme();
  } else if (target.dataset.confirm) {
    document.getElementById(target.dataset.confirm).showModal();
  }
});

// An action can take a while, and must not be sent twice.
addEventListener("submit", (event) => {
  const form = event.target;
  if ((event.submitter?.formMethod || form.method) !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});

const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// moveInMatrix focuses the next link in a direction, past empty cells.
function moveInMatrix(cell, [down, right]) {
  const { rows } = cell.closest("table");
  for (let y = cell.parentElement.rowIndex + down, x = cell.cellIndex + right; rows[y]?.cells[x]; y += down, x += right) {
    const link = rows[y].cells[x].querySelector("a");
    if (link) return link.focus();
  }
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const cell = event.target.closest(".matrix td, .matrix th");
  const search = document.querySelector('[aria-keyshortcuts="/"]');
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  } else if (cell && steps[event.key]) {
    event.preventDefault();
    moveInMatrix(cell, steps[event.key]);
  }
});
