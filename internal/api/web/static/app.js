// Every page works without this script. It adds refreshing in place, the theme
// switch, keyboard shortcuts and tables that fit a narrow window.
"use strict";

const root = document.documentElement;
const $ = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// This runs before the first paint, so a chosen theme never flashes.
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  if (next === system) localStorage.removeItem("theme");
  else localStorage.theme = next;
}

// patch changes only what differs, so focus, scrolling and selection survive.
// What the reader types, opens or follows is theirs, and is left alone.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  if (old.matches("[data-keep]") && old.id === fresh.id) return;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

// Children with an id are matched by it, so a row stays itself when others come and go.
function patchChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const known = new Map();
  for (const child of [...old.children]) {
    if (child.id && wanted.has(child.id)) known.set(child.id, child);
    else if (child.id) child.remove();
  }
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    while (child.id && at && !at.id) at = drop(at);
    const match = child.id ? known.get(child.id) : at?.id ? null : at;
    if (match && match === at) at = at.nextSibling;
    else old.insertBefore(match ?? child, at);
    if (match) patch(match, child);
  }
  while (at) at = drop(at);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// labelCells gives each cell its heading, for the style sheet to show in a narrow window.
function labelCells(page) {
  for (const table of page.querySelectorAll("table:has(thead)")) {
    const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    table.dataset.labelled = "";
    for (const cell of table.querySelectorAll("tbody td:not(:first-child)")) cell.dataset.label = labels[cell.cellIndex] ?? "";
  }
}

const paused = () => $("#pulse").ariaPressed === "true";

function showPulse(text, trouble = false) {
  $("#pulse").textContent = text;
  $("#pulse").classList.toggle("bad", trouble);
}

function togglePause() {
  $("#pulse").ariaPressed = !paused();
  showPulse(paused() ? "Paused" : "Live");
}

let lastHeard = new Date();

async function refresh() {
  try {
    const response = await fetch(location.href, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(20000) });
    // What is gone or forbidden is replaced by the reason. Other errors may pass.
    if (!response.ok && ![403, 404].includes(response.status)) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (paused()) return;
    labelCells(fresh);
    const focused = document.activeElement;
    patch($("main"), fresh.querySelector("main"));
    if (focused !== document.activeElement) focused.focus({ preventScroll: true });
    lastHeard = new Date();
    showPulse("Live");
  } catch {
    showPulse(`Stale since ${lastHeard.toLocaleTimeString()}`, true);
  }
}

async function keepFresh() {
  document.addEventListener("visibilitychange", () => document.hidden || paused() || refresh());
  // A page that is slow to make is asked for less often.
  for (let took = 0; ; ) {
    await sleep(Math.min(3000 + 20 * took, 15000));
    const start = performance.now();
    if (!document.hidden && !paused()) await refresh();
    took = performance.now() - start;
  }
}

// moveRow walks the first links of rows.
function moveRow(step) {
  const links = [...document.querySelectorAll("tbody tr, [data-row]")].map((row) => row.querySelector("a")).filter(Boolean);
  const at = links.findIndex((link) => link.closest("tr, [data-row]").contains(document.activeElement));
  links[Math.max(at + step, 0)]?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const action = {
    "/": () => $("input[type=search]")?.focus(),
    j: () => moveRow(1),
    k: () => moveRow(-1),
    p: () => $("#pulse")?.click(),
    t: switchTheme,
  }[event.key];
  const tab = /^[1-9]$/.test(event.key) && $(".top nav").children[event.key - 1];
  if (action) action();
  else if (tab) tab.click();
  else return;
  event.preventDefault();
}

document.addEventListener("DOMContentLoaded", () => {
  labelCells(document);
  document.addEventListener("keydown", onKey);
  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });
  $("#theme").addEventListener("click", switchTheme);
  if ($("#pulse")) {
    $("#pulse").addEventListener("click", togglePause);
    keepFresh();
  }
});
