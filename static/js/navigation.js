// Filters, sorting and paging change the address and refresh the page in place. Without script they are
// ordinary links and forms.
import { address, refresh } from "./live.js";

const TYPING_PAUSE = 150;
let shown = address();
let typing;
let searchIsInHistory = false;

function visit(url, { replace = false } = {}) {
  if (url === address()) return;
  history[replace ? "replaceState" : "pushState"](null, "", url);
  shown = url;
  refresh();
}

function submit(form, options) {
  const query = new URLSearchParams(location.search);
  query.delete("page");
  for (const [name, value] of new FormData(form)) value ? query.set(name, value) : query.delete(name);
  visit(location.pathname + (query.size ? `?${query}` : ""), options);
}

function fillInFromAddress() {
  clearTimeout(typing);
  searchIsInHistory = false;
  const query = new URLSearchParams(location.search);
  for (const control of document.querySelector("form[data-filters]")?.elements ?? []) {
    if (control.name) control.value = query.get(control.name) ?? "";
  }
}

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-filters]")) return;
  clearTimeout(typing);
  // A search adds one entry to the browser's history, not one for each letter.
  const isSearch = target.type === "search";
  const send = () => {
    submit(target.form, { replace: isSearch && searchIsInHistory });
    searchIsInHistory = isSearch;
  };
  typing = setTimeout(send, isSearch ? TYPING_PAUSE : 0);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-filters]")) return;
  event.preventDefault();
  submit(event.target);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  visit(link.pathname + link.search);
  fillInFromAddress();
  if (link.matches("[rel=next], [rel=prev]")) scrollTo(0, 0);
});

addEventListener("popstate", () => {
  if (address() === shown) return;
  shown = address();
  fillInFromAddress();
  refresh();
});
