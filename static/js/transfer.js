// Import and export: read the outcome first, jump to a named line, and download only what is ticked.
(() => {
  document.getElementById("outcome")?.focus({ preventScroll: true });

  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-line]");
    if (!link) return;
    event.preventDefault();
    const box = document.getElementById("id_text");
    const lines = box.value.split("\n");
    const index = Number(link.dataset.line) - 1;
    const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
    box.focus();
    box.setSelectionRange(start, start + (lines[index] ?? "").length);
    box.scrollTop = (index - 3) * parseFloat(getComputedStyle(box).lineHeight);
    box.scrollIntoView({ block: "nearest" });
  });

  const download = document.getElementById("download-chosen");
  if (download) {
    const follow = () => (download.disabled = !download.form.querySelector("[name=job]:checked"));
    document.addEventListener("change", follow);
    follow();
  }
})();
