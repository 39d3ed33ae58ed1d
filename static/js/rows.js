// Add, remove and move the rows of a Django formset (parts/formset.html) or of a list of times.
(() => {
  const own = (group, selector) =>
    [...group.querySelectorAll(selector)].filter((element) => element.closest("[data-rows]") === group);
  const listOf = (group) => own(group, "[data-row-list]")[0];
  const shownRows = (group) => [...listOf(group).children].filter((row) => !row.hidden);
  const orderOf = (row) => row.querySelector(":scope > [name$='-ORDER']");

  function add(group) {
    const total = own(group, "[name$='-TOTAL_FORMS']")[0];
    const markup = own(group, "template")[0].innerHTML;
    listOf(group).insertAdjacentHTML("beforeend", total ? markup.replaceAll("__prefix__", total.value++) : markup);
    const row = listOf(group).lastElementChild;
    htmx.process(row);
    row.querySelector("input:not([type=hidden]), select, textarea")?.focus();
  }

  function remove(group, row) {
    const flag = row.querySelector(":scope > [name$='-DELETE']");
    if (flag) {
      flag.value = "on";
      row.hidden = true;
    } else row.remove();
    own(group, "[data-row-action=add]")[0].focus();
  }

  // The neighbour moves, not the row, so that the pressed button keeps the focus.
  function move(group, row, by) {
    const rows = shownRows(group);
    const neighbour = rows[rows.indexOf(row) + by];
    if (neighbour) row[by < 0 ? "after" : "before"](neighbour);
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-row-action]");
    if (!button) return;
    const [group, row, action] = [button.closest("[data-rows]"), button.closest("[data-row]"), button.dataset.rowAction];
    if (action === "add") add(group);
    else if (action === "remove") remove(group, row);
    else move(group, row, action === "up" ? -1 : 1);
    shownRows(group).map(orderOf).forEach((order, index) => order && (order.value = index + 1));
    for (const type of ["rows:changed", "input", "change"]) group.dispatchEvent(new Event(type, { bubbles: true }));
  });

  // A form that comes back with errors lists its rows as they were created, not as they were arranged.
  htmx.onLoad((content) => {
    for (const list of content.querySelectorAll("[data-row-list]:has(> * > [name$='-ORDER'])")) {
      const place = (row) => Number(orderOf(row).value) || Number.MAX_SAFE_INTEGER;
      const sorted = [...list.children].sort((first, second) => place(first) - place(second));
      if (sorted.some((row, index) => row !== list.children[index])) list.append(...sorted);
    }
  });
})();
