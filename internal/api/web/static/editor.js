// The policy editor works without this script. It adds line numbers, leads to a
// problem's line, and keeps the text while the tab goes elsewhere.
"use strict";

(() => {
  const form = document.querySelector("#editor");
  const { text, base, apply } = form.elements;

  // Apply turns into Plan once the plan is no longer the form's.
  form.addEventListener("input", (event) => {
    if (!apply || event.target.name === "comment") return;
    Object.assign(apply, { name: "plan", textContent: "Plan again" });
    document.querySelector("#outdated").hidden = false;
  });
  if (!text) return;

  const numbers = document.querySelector("#lines");
  const lineHeight = 18;
  const marked = new Set([...document.querySelectorAll("#problem [data-line]")].map((link) => Number(link.dataset.line)));
  let lineCount = 0;

  function drawNumbers() {
    const first = Math.floor(text.scrollTop / lineHeight);
    const last = Math.min(first + Math.ceil(text.clientHeight / lineHeight), lineCount);
    numbers.replaceChildren();
    for (let line = first + 1; line <= last; line++) {
      numbers.append(Object.assign(document.createElement(marked.has(line) ? "mark" : "div"), { textContent: line }));
    }
    numbers.style.translate = `0 ${first * lineHeight - text.scrollTop}px`;
  }

  function countLines() {
    lineCount = text.value.split("\n").length;
    drawNumbers();
  }

  // goTo puts the caret at the end of a line, where typing replaces nothing.
  function goTo(line) {
    const end = text.value.split("\n", line).join("\n").length;
    text.setSelectionRange(end, end);
    text.focus();
    text.scrollTop = line * lineHeight - text.clientHeight / 2;
  }

  // The draft belongs to the tab, so two tabs can hold two edits. While it is
  // saved, the browser is told not to bring back an older text of its own.
  const readDraft = () => JSON.parse(sessionStorage.getItem("draft"));
  let unsaved = false;

  function saveDraft() {
    try {
      sessionStorage.setItem("draft", JSON.stringify({ from: base.value, text: text.value, top: text.scrollTop }));
      unsaved = false;
    } catch {
      sessionStorage.removeItem("draft"); // an older one must not come back in its place
      unsaved = true;
    }
    text.autocomplete = unsaved ? "on" : "off";
  }

  function restoreDraft() {
    const draft = readDraft();
    if (!draft || (draft.text === text.value && draft.from === base.value)) return;
    [text.value, base.value, text.scrollTop] = [draft.text, draft.from, draft.top];
    text.dispatchEvent(new Event("input", { bubbles: true }));
    document.querySelector("#draft").hidden = false;
  }

  numbers.hidden = false;
  text.scrollTop = readDraft()?.top ?? 0;
  // Only the answer to a form that was just sent is newer than the draft.
  if ("posted" in form.dataset && performance.getEntriesByType("navigation")[0].type === "navigate") saveDraft();
  else restoreDraft();
  addEventListener("pageshow", (event) => (event.persisted ? restoreDraft() : countLines()));

  document.querySelector("#draft button").addEventListener("click", () => {
    if (!confirm("Discard your text, and start from the policy in force?")) return;
    sessionStorage.removeItem("draft");
    location.assign(form.action);
  });
  text.addEventListener("input", () => {
    countLines();
    saveDraft();
  });
  text.addEventListener("scroll", drawNumbers);
  new ResizeObserver(drawNumbers).observe(text);
  form.addEventListener("submit", () => {
    saveDraft();
    unsaved = false;
  });
  form.addEventListener("click", (event) => {
    if (!event.target.dataset.line) return;
    event.preventDefault();
    goTo(Number(event.target.dataset.line));
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  countLines();
  if (marked.size > 0) goTo([...marked][0]);
})();
