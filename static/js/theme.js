// Runs before the first paint, so that the page does not flash in the wrong theme.
{
  const root = document.documentElement;
  const KEY = "sealboard-theme";
  const withStorage = (use) => {
    try {
      use(localStorage);
    } catch {
      // The browser blocks storage, so the choice lasts for this page only.
    }
  };

  withStorage((storage) => (root.dataset.theme = storage.getItem(KEY) ?? ""));

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-switch-theme]")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    // Switching to the system's theme clears the choice, so that the page follows the system again.
    root.dataset.theme = next === system ? "" : next;
    withStorage((storage) => storage.setItem(KEY, root.dataset.theme));
  });
}
