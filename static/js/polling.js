// Live regions that leave the reader undisturbed, and what to say when a background request fails.
(() => {
  const TYPED_IN = "input:not([type=checkbox], [type=radio], [type=hidden], [type=submit]), textarea, select";
  const isLive = (element) => element.matches?.("[data-live]");
  const identity = (box) => `${box.name}=${box.value}`;
  let edited = false;

  function showNotice(kind) {
    for (const notice of document.querySelectorAll("[data-notice]")) notice.hidden = notice.dataset.notice !== kind;
  }

  function inUse(region) {
    const selection = getSelection();
    return (
      (!selection.isCollapsed && selection.containsNode(region, true)) ||
      (region.contains(document.activeElement) && document.activeElement.matches(TYPED_IN)) ||
      region.querySelector(".dropdown-menu.show, .modal.show") ||
      document.querySelector("dialog[open]")
    );
  }

  function signedOut() {
    const link = document.querySelector("[data-notice=signed-out] a");
    link.search = new URLSearchParams({ next: location.pathname + location.search });
    // Leaving the page would lose what was typed.
    if (edited) showNotice("signed-out");
    else location.assign(link.href);
  }

  Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name, element) => {
    if (name === "open") return !element.matches("details");
    if (!element.closest("[data-live]")) return true;
    return !(name === "selected" || (name === "value" && element.matches(TYPED_IN)));
  };

  // Ticks follow a box's value, not its position: rows come and go between refreshes.
  const ticks = new WeakMap();
  const boxesIn = (region) => [...region.querySelectorAll("input[type=checkbox][name]")];

  document.addEventListener("input", ({ target }) => (edited ||= target.form?.getAttribute("method") === "post"));
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (document.hidden && isLive(event.detail.elt)) event.preventDefault();
  });
  document.addEventListener("htmx:beforeOnLoad", (event) => {
    const { xhr } = event.detail;
    if (xhr.status === 401 || new URL(xhr.responseURL).pathname === "/sign-in/") {
      event.preventDefault();
      signedOut();
    } else if (xhr.status < 400) showNotice(null);
  });
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (!isLive(detail.requestConfig.elt)) return;
    if (inUse(detail.target)) detail.shouldSwap = false;
    else ticks.set(detail.target, new Set(boxesIn(detail.target).filter((box) => box.checked).map(identity)));
  });
  document.addEventListener(
    "htmx:afterSwap",
    ({ target }) => {
      if (!ticks.has(target)) return;
      for (const box of boxesIn(target)) box.checked = ticks.get(target).has(identity(box));
      ticks.delete(target);
    },
    true,
  );
  document.addEventListener("htmx:sendError", () => showNotice("offline"));
  document.addEventListener("htmx:timeout", () => showNotice("offline"));
  document.addEventListener("htmx:responseError", ({ detail }) => {
    showNotice([502, 503, 504].includes(detail.xhr.status) ? "offline" : "failed");
  });
})();
