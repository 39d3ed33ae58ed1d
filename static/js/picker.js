// A picker's service and search box narrow its list of options (library/picker.html).
(() => {
  const waiting = new WeakMap();

  async function narrow(picker) {
    const select = picker.querySelector("select[name]");
    const values = { kind: picker.dataset.picker };
    for (const field of picker.querySelectorAll("[data-narrow]")) values[field.dataset.narrow] = field.value;
    let chosen;
    const remember = () => (chosen = select.value && select.selectedOptions[0].cloneNode(true));
    select.addEventListener("htmx:beforeSwap", remember, { once: true });
    await htmx.ajax("GET", `/choices/?${new URLSearchParams(values)}`, { source: select, target: select });
    if (!chosen) return;
    // Looking round is not choosing: what was picked stays until something else is.
    if (![...select.options].some((option) => option.value === chosen.value)) select.options[0].after(chosen);
    select.value = chosen.value;
  }

  document.addEventListener("input", ({ target }) => {
    if (!target.matches("[data-narrow]")) return;
    const picker = target.closest("[data-picker]");
    clearTimeout(waiting.get(picker));
    waiting.set(picker, setTimeout(narrow, target.matches("select") ? 0 : 250, picker));
  });
  // A row that has just been added offers what was written in another tab since this page was loaded.
  document.addEventListener("click", ({ target }) => {
    const rows = target.closest("[data-row-action=add]")?.closest("[data-rows]");
    const picker = rows?.querySelector("[data-row]:last-child [data-picker]");
    if (picker) narrow(picker);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input[data-narrow]")) event.preventDefault();
  });
})();
