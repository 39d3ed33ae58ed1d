// The schedule editor (triggers/editor.html): its preview, its shortcuts and Paste any schedule.
(() => {
  const editor = document.getElementById("schedule-editor");
  const all = (selector, root = editor) => [...root.querySelectorAll(selector)];
  const kind = () => editor.querySelector("[name=when-kind]:checked")?.value;
  const announce = (control) => control.dispatchEvent(new Event("input", { bubbles: true }));
  const timesOf = (name) => editor.querySelector(`[data-dialog="${name}"] [data-row-list]`);
  let month = "";
  let editedTimes = null;

  // The host's form may hold a password or a long script, which the preview has no use for.
  editor.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
    for (const name of [...formData.keys()]) {
      if (!name.startsWith("when-") && !name.startsWith(`${kind()}-`)) formData.delete(name);
    }
    formData.set("month", month);
  });

  editor.addEventListener("htmx:afterSwap", () => {
    const usual = document.getElementById("schedule-said").dataset;
    for (const rule of ["misfire", "overlap"].filter((name) => usual[name])) {
      editor.querySelector(`[name=when-${rule}] [value=usual]`).textContent = `${usual[rule]} (default)`;
    }
  });

  // Someone who types a time and then tries another kind should not have to type it again.
  function carryTimes() {
    const list = timesOf(kind());
    if (!list || !editedTimes || list === editedTimes || list.dataset.edited) return;
    list.replaceChildren(...[...editedTimes.children].map((row) => row.cloneNode(true)));
    for (const box of all("input", list)) box.name = `${kind()}-times`;
  }

  editor.addEventListener("input", ({ target }) => {
    month = "";
    if (target.name === "when-kind") carryTimes();
    else if (target.closest(".time-list")) {
      editedTimes = timesOf(kind());
      editedTimes.dataset.edited = "yes";
    }
  });

  // After app.js has applied its rules: a holiday action that this kind cannot take must not look chosen.
  document.addEventListener("input", () => {
    if (editor.querySelector("[name=when-holiday_action]:checked:disabled")) {
      editor.querySelector("[name=when-holiday_action][value=execute]").checked = true;
    }
  });

  editor.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-month], [data-tick], [data-pattern]");
    if (!button) return;
    const { tick, pattern } = button.dataset;
    if (button.dataset.month) {
      month = button.dataset.month;
      return htmx.trigger(editor, "turn");
    }
    for (const control of all("input, select", button.closest(".chip-set"))) {
      if (pattern) control.value = pattern;
      else control.checked = tick.split(",").includes(control.value);
    }
    announce(button);
  });

  const box = document.getElementById("schedule-paste");
  async function fillIn() {
    const said = document.getElementById("schedule-pasted");
    const found = await fetch(`${box.dataset.url}?${new URLSearchParams({ text: box.value })}`)
      .then((reply) => reply.json())
      .catch(() => ({ error: "Duebell did not answer. Check that you are still signed in, and try again." }));
    box.classList.toggle("is-invalid", Boolean(found.error));
    said.classList.toggle("text-danger", Boolean(found.error));
    const name = { unix: "unix cron", quartz: "Quartz" }[found.dialect] ?? "an SCF string";
    said.textContent = found.error ?? `Read as ${name}, and filled in below.`;
    if (found.error) return;
    const expression = editor.querySelector(`[name=${found.kind}-expression]`);
    editor.querySelector(`[name=when-kind][value=${found.kind}]`).checked = true;
    expression.value = found.expression;
    announce(expression);
  }

  document.getElementById("schedule-paste-fill").addEventListener("click", fillIn);
  box.addEventListener("input", (event) => event.inputType === "insertFromPaste" && fillIn());
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    fillIn();
  });

  // The Back button may restore a choice that lies in the folded section.
  const expert = editor.querySelector(".schedule-expert");
  addEventListener("pageshow", () => (expert.open ||= Boolean(expert.querySelector(":checked"))));
})();
