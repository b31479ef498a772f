// Runs first in each page of an application. PASS is replaced with the visitor's.
{
  // The sandbox forbids storage and cookies, and Spark's pages would stop at their first script.
  for (const name of ["localStorage", "sessionStorage"]) {
    const m = new Map();
    Object.defineProperty(window, name, {value: {
      getItem: k => m.get(k) ?? null, setItem: (k, v) => m.set(k, String(v)), removeItem: k => m.delete(k), clear: () => m.clear(),
    }});
  }
  Object.defineProperty(document, "cookie", {get: () => "", set() {}});

  // An address that the visitor might copy must not hold the pass.
  const plain = address => new URL(address, document.baseURI).href.replaceAll("~PASS", "");
  for (const method of ["pushState", "replaceState"]) {
    const real = history[method].bind(history);
    history[method] = (state, title, address) => real(state, title, address == null ? address : plain(address));
  }
  for (const event of ["mouseover", "focusin", "touchstart", "click"]) {
    addEventListener(event, ({target}) => {
      const link = target.closest?.("a[href]");
      // Scripts such as Bootstrap's read a link's bare fragment, so that stays as it is.
      if (link && !link.getAttribute("href").startsWith("#") && String(link.href).includes("~PASS")) link.href = plain(link.href);
    }, true);
  }
  addEventListener("click", event => {
    const fragment = event.target.closest?.("a[href^='#']")?.getAttribute("href");
    if (fragment && !event.defaultPrevented) {
      event.preventDefault();
      location.hash = fragment;
    }
  });
}
