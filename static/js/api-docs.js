// Swagger UI on the API page.
(() => {
  const root = document.documentElement;
  const followTheme = () => root.classList.toggle("dark-mode", root.dataset.bsTheme === "dark");
  followTheme();
  new MutationObserver(followTheme).observe(root, { attributeFilter: ["data-bs-theme"] });

  const domNode = document.getElementById("api-docs");
  // Swagger UI leaves some controls unnamed, and its scrolling text out of the keyboard's reach.
  new MutationObserver(() => {
    for (const block of domNode.querySelectorAll("pre:not([tabindex])")) block.tabIndex = 0;
    for (const control of domNode.querySelectorAll(":is(select, textarea, input[type=file]):not([aria-label])")) {
      control.ariaLabel = control.closest("[data-param-name]")?.dataset.paramName ?? "Request body";
    }
    for (const button of domNode.querySelectorAll(".copy-to-clipboard button:not([aria-label])")) button.ariaLabel = "Copy";
  }).observe(domNode, { childList: true, subtree: true });

  SwaggerUIBundle({
    domNode,
    url: domNode.dataset.schema,
    docExpansion: "none",
    defaultModelsExpandDepth: -1,
    syntaxHighlight: false,
    // The default would send the schema's address to an outside service.
    validatorUrl: null,
  });
})();
