// Rows chosen for a bulk action. The choice is kept here, so that a row stays chosen if it moves off the page.
const chosen = new Set();
let everything = false;
let lastTicked;
let filters = currentFilters();

const boxes = () => [...document.querySelectorAll("input[data-row]")];

function currentFilters() {
  const query = new URLSearchParams(location.search);
  query.delete("page");
  query.delete("sort");
  return String(query);
}

function draw() {
  const form = document.getElementById("bulk");
  if (!form) return;
  // "Select all matching" applies only to the filters under which it was clicked.
  if (filters !== currentFilters()) everything = false;
  filters = currentFilters();

  for (const box of boxes()) box.checked = everything || chosen.has(box.value);
  const ticked = boxes().filter((box) => box.checked).length;
  const all = document.getElementById("select-page");
  if (all) Object.assign(all, { checked: ticked > 0 && ticked === boxes().length, indeterminate: ticked > 0 && ticked < boxes().length });

  const elsewhere = chosen.size - ticked;
  form.hidden = !everything && !chosen.size;
  form.elements.rows.value = everything ? "" : [...chosen].join(",");
  form.elements.everything.value = everything ? "1" : "";
  form.querySelector("[data-select-everything]").hidden = everything || (!elsewhere && chosen.size >= Number(form.dataset.matching));
  const output = form.querySelector("output");
  const label = everything
    ? `All ${Number(form.dataset.matching).toLocaleString("en")} matching selected`
    : `${chosen.size} selected${elsewhere > 0 ? `, ${elsewhere} not on this page` : ""}`;
  if (output.value !== label) output.value = label;
}

function tick(some, on) {
  if (everything) for (const box of boxes()) chosen.add(box.value);
  everything = false;
  for (const box of some) chosen[on ? "add" : "delete"](box.value);
}

function rangeTo(box) {
  const ends = [boxes().indexOf(lastTicked), boxes().indexOf(box)];
  return ends[0] < 0 ? [box] : boxes().slice(Math.min(...ends), Math.max(...ends) + 1);
}

document.addEventListener("click", ({ target, shiftKey }) => {
  if (target.matches("input[data-row]")) {
    tick(shiftKey ? rangeTo(target) : [target], target.checked);
    lastTicked = target;
  } else if (target.matches("#select-page")) {
    tick(boxes(), target.checked);
  } else if (target.closest("[data-select-everything], [data-select-nothing]")) {
    everything = Boolean(target.closest("[data-select-everything]"));
    chosen.clear();
    document.getElementById("select-page")?.focus({ preventScroll: true });
  } else {
    return;
  }
  draw();
});

document.addEventListener("htmx:afterSwap", draw);
draw();
