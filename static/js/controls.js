// Copy buttons, menus and the search shortcut.
const openMenus = () => document.querySelectorAll("details.menu[open]");

async function copy(button) {
  const source = button.closest(".command").querySelector("pre");
  const label = button.querySelector("[data-keep]");
  try {
    await navigator.clipboard.writeText(source.textContent);
    label.textContent = "Copied";
  } catch {
    // Browsers offer the clipboard API only over HTTPS and on localhost.
    getSelection().selectAllChildren(source);
    label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 2000);
}

document.addEventListener("click", ({ target }) => {
  for (const menu of openMenus()) menu.open = menu.contains(target);
  const button = target.closest("[data-copy]");
  if (button) copy(button);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    for (const menu of openMenus()) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  }
  const isTyping = event.target.matches("input:not([type=checkbox], [type=radio]), textarea");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
    const search = document.getElementById("search") ?? document.getElementById("search-everywhere");
    event.preventDefault();
    search?.focus();
    search?.select();
  }
});
