// The year is one tab stop, and the arrow keys move within it. Leaving with unsaved days asks first.
(() => {
  const days = [...document.querySelectorAll("#year input")];
  if (!days.length) return;
  const form = document.getElementById("year-form");
  const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 };

  function makeTabStop(stop) {
    for (const day of days) day.tabIndex = day === stop ? 0 : -1;
  }

  function inMonth(day, months) {
    const [year, month, number] = day.value.split("-");
    const start = `${year}-${String(Number(month) + months).padStart(2, "0")}-`;
    return days.findLast(({ value }) => value.startsWith(start) && value <= start + number);
  }

  function destination(day, key) {
    if (key in STEPS) return days[days.indexOf(day) + STEPS[key]] ?? day;
    if (key === "PageUp" || key === "PageDown") return inMonth(day, key === "PageUp" ? -1 : 1) ?? day;
    return { Home: days[0], End: days.at(-1) }[key];
  }

  const year = document.getElementById("year");
  year.addEventListener("focusin", ({ target }) => makeTabStop(target));
  year.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const next = destination(event.target, event.key);
    if (next) next.focus();
    // Left alone, Enter would press Save.
    else if (event.key === "Enter") event.target.click();
    else return;
    event.preventDefault();
  });

  let leaving = false;
  form.addEventListener("submit", () => (leaving = true));
  form.addEventListener("click", ({ target }) => (leaving ||= target.matches("[data-discard]")));
  addEventListener("beforeunload", (event) => {
    if (!leaving && days.some((day) => day.checked)) event.preventDefault();
  });

  makeTabStop(year.querySelector(".today input") ?? days[0]);
})();
