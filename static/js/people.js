// A new user's time zone starts as their browser's.
for (const select of document.querySelectorAll("[data-guess-zone] select[name=timezone]")) {
  const canonical = (timeZone) => {
    try {
      return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
    } catch {
      return null;
    }
  };
  // A browser may use an older name than the list does, such as Asia/Calcutta for Asia/Kolkata.
  const zone = canonical();
  const names = [...select.options].map((option) => option.value);
  select.value = names.includes(zone) ? zone : (names.find((name) => canonical(name) === zone) ?? select.value);
}

// Narrows a long list of boxes. What is ticked and hidden is still submitted.
for (const search of document.querySelectorAll("[data-narrow-picks]")) {
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  search.addEventListener("input", () => {
    for (const label of search.parentElement.querySelectorAll(".picks label")) {
      label.hidden = !label.textContent.toLowerCase().includes(search.value.trim().toLowerCase());
    }
  });
}
