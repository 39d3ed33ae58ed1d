// Light or dark. Loaded before the first paint, so that the other theme never flashes.
(() => {
  const root = document.documentElement;
  const darkSystem = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (darkSystem.matches ? "dark" : "light");
  const apply = () => (root.dataset.bsTheme = localStorage.getItem("theme") ?? systemTheme());

  apply();
  darkSystem.addEventListener("change", apply);
  addEventListener("storage", apply);
  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-toggle]")) return;
    const wanted = root.dataset.bsTheme === "dark" ? "light" : "dark";
    // Choosing the system's own theme goes back to following the system.
    if (wanted === systemTheme()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", wanted);
    apply();
  });
})();
