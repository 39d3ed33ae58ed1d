// Time and date fields: the picker button, and the up and down keys, which step the part under the caret.
(() => {
  const DATE = /(\d{4})[-/.](\d\d?)[-/.](\d\d?)/d;
  const TIME = /(\d+)[:'](\d\d)(?:[:"](\d\d))?(?: ?([ap])\.?m)?/di;
  const pad = (number, width = 2) => String(number).padStart(width, "0");
  const wrap = (number, low, high) => (number > high ? low : number < low ? high : number);
  const daysIn = (year, month) => new Date(year, month, 0).getDate();

  function announce(input) {
    for (const type of ["input", "change"]) input.dispatchEvent(new Event(type, { bubbles: true }));
  }

  function startingValue(kind) {
    const now = new Date().toLocaleString("sv-SE", { timeZone: document.body.dataset.zone });
    return { date: now.slice(0, 10), time: now.slice(11, 16), datetime: now.slice(0, 16), duration: "1 min" }[kind];
  }

  // Where each part that can be stepped lies in the text, and its range.
  function partsOf(text, kind) {
    const parts = [];
    const add = (match, group, low, high) => {
      if (match?.[group]) parts.push({ start: match.indices[group][0], end: match.indices[group][1], low, high });
    };
    const date = DATE.exec(text);
    add(date, 1, 1900, 9999);
    add(date, 2, 1, 12);
    add(date, 3, 1, date && daysIn(date[1], date[2]));
    const time = TIME.exec(text);
    add(time, 1, time?.[4] ? 1 : 0, kind === "duration" ? Infinity : time?.[4] ? 12 : 23);
    add(time, 2, 0, 59);
    add(time, 3, 0, 59);
    add(time, 4);
    if (kind === "duration" && !time) for (const amount of text.matchAll(/(\d+)/dg)) add(amount, 1, 0, Infinity);
    return parts;
  }

  function stepped(old, { low, high }, by) {
    if (low === undefined) return { a: "p", p: "a", A: "P", P: "A" }[old];
    if (high === Infinity) return pad(Math.max(low, Number(old) + by), old.startsWith("0") ? old.length : 1);
    return pad(wrap(Number(old) + by, low, high), old.length);
  }

  function keepDayInMonth(text) {
    return text.replace(DATE, (date, year, month, day) =>
      day > daysIn(year, month) ? date.slice(0, -day.length) + daysIn(year, month) : date,
    );
  }

  function step(input, by) {
    if (!input.value.trim()) {
      input.value = startingValue(input.dataset.typed);
      return announce(input);
    }
    const text = input.value;
    const parts = partsOf(text, input.dataset.typed);
    const part = parts.findLast(({ start }) => start <= input.selectionStart) ?? parts[0];
    if (!part) return;
    const replacement = stepped(text.slice(part.start, part.end), part, by);
    input.value = keepDayInMonth(text.slice(0, part.start) + replacement + text.slice(part.end));
    input.setSelectionRange(part.start, part.start + replacement.length);
    announce(input);
  }

  function nativeValue(input) {
    const [date, time] = [DATE.exec(input.value), TIME.exec(input.value)];
    const day = date ? `${date[1]}-${pad(date[2])}-${pad(date[3])}` : "";
    const hour = time?.[4] ? (time[1] % 12) + (/p/i.test(time[4]) ? 12 : 0) : time?.[1];
    const clock = time ? `${pad(hour)}:${time[2]}${time[3] ? `:${time[3]}` : ""}` : "";
    return { date: day, time: clock, datetime: day && `${day}T${clock || "00:00"}` }[input.dataset.typed];
  }

  function pick(input) {
    input.parentElement.querySelector(".native-picker")?.remove();
    const picker = document.createElement("input");
    picker.type = input.dataset.typed.replace("datetime", "datetime-local");
    picker.className = "native-picker";
    picker.value = nativeValue(input);
    picker.addEventListener("change", (event) => {
      event.stopPropagation();
      input.value = picker.value.replace("T", " ");
      announce(input);
    });
    input.parentElement.append(picker);
    picker.getBoundingClientRect(); // Lay it out now, or the picker opens in the window's corner.
    picker.showPicker();
  }

  document.addEventListener("keydown", (event) => {
    const by = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!by || !event.target.matches("[data-typed]:read-write") || event.isComposing) return;
    event.preventDefault();
    step(event.target, by);
  });
  document.addEventListener("click", ({ target }) => {
    const input = target.closest("[data-picker]")?.parentElement.querySelector("[data-typed]:read-write");
    if (input) pick(input);
  });
})();
