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
