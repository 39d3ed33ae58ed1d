// Swagger UI on the API page.
(() => {
  const root = document.documentElement;
  const followTheme = () => root.classList.toggle("dark-mode", root.dataset.bsTheme === "dark");
  followTheme();
  new MutationObserver(followTheme).observe(root, { attributeFilter: ["data-bs-theme"] });

  const domNode = document.getElementById("api-docs");
  SwaggerUIBundle({
    domNode,
    url: domNode.dataset.schema,
    deepLinking: true,
    docExpansion: "none",
    defaultModelsExpandDepth: -1,
    syntaxHighlight: false,
    // The default would send the schema's address to an outside service.
    validatorUrl: null,
  });
})();
