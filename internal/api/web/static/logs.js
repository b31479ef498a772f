// The log viewer works without this script. It opens at the right place, and follows a log that grows.
"use strict";

(async () => {
  const pane = document.querySelector("#log");
  if (!pane) return;
  const match = pane.querySelector("#match");
  if (match) pane.scrollTop = match.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  else if (!new URLSearchParams(location.search).has("offset")) pane.scrollTop = pane.scrollHeight;
  if (!pane.dataset.source) return;

  const state = document.querySelector("#log-state");
  const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));
  const show = (selector, n) => (document.querySelector(selector).textContent = n.toLocaleString("en"));
  const decoder = new TextDecoder();
  const first = Number(pane.dataset.offset);
  const most = 2_000_000;
  for (let offset = first; ; ) {
    try {
      const response = await fetch(`${pane.dataset.source}&offset=${offset}`);
      if (!response.ok) throw new Error((await response.json()).error);
      const bytes = await response.arrayBuffer();
      const atEnd = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 20;
      offset += bytes.byteLength;
      if (bytes.byteLength > 0) pane.append(decoder.decode(bytes, { stream: true }));
      if (atEnd) pane.scrollTop = pane.scrollHeight;
      show("[data-size]", Math.max(Number(response.headers.get("Heddle-Log-Size")), offset));
      show("[data-end]", offset);
      // A page holds only so much. A reader who has scrolled away keeps their place.
      if (offset - first > most) {
        const end = document.querySelector("#log-end");
        state.textContent = "No longer following";
        end.hidden = false;
        return atEnd && location.replace(end.href);
      }
      const running = response.headers.get("Heddle-Container-Running") === "true";
      state.textContent = running ? "Following" : "The container has ended";
      if (!running && bytes.byteLength === 0) return;
      if (running) await pause(1000);
    } catch (error) {
      state.textContent = error.message;
      await pause(5000);
    }
  }
})();
