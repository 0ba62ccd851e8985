// Puts a new fragment into the open page without disturbing the reader. Idiomorph changes only the nodes that differ,
// and recognises a node that has moved by its id.
import { Idiomorph } from "../vendor/idiomorph-0.8.0/idiomorph.esm.js";

const callbacks = {
  // A script, and not the server, writes the content of a [data-keep] element.
  beforeNodeMorphed: (node) => !node.hasAttribute?.("data-keep"),
  // The reader decides what is open, ticked and typed.
  beforeAttributeUpdated: (name, element) =>
    !(name === "open" || name === "checked" || (name === "value" && element.type === "search")),
};

export function redraw(parent, fragment) {
  // A node that is moved loses its selected text and, in some browsers, its focus and scroll position.
  const focused = document.activeElement;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  const selectedText = String(getSelection());
  const scrolled = [...parent.querySelectorAll(".scrolls")].map((box) => [box, box.scrollLeft, box.scrollTop]);

  Idiomorph.morph(parent, fragment, { morphStyle: "innerHTML", restoreFocus: false, callbacks });

  for (const [box, left, top] of scrolled) box.scrollTo(left, top);
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
  const stillHas = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  const lostSelection = !isCollapsed && String(getSelection()) !== selectedText;
  if (lostSelection && stillHas(anchorNode, anchorOffset) && stillHas(focusNode, focusOffset)) {
    getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
}

// Scrolls the window so that what was in view before `change` stays in view. The browsers' own scroll anchoring
// misses many changes, and Safari has none.
export function keepingInView(parent, change) {
  const inView = [...parent.querySelectorAll("[id]")]
    .map((element) => [element, element.getBoundingClientRect()])
    .filter(([, box]) => scrollY > 0 && box.height > 0 && box.top >= 0 && box.top < innerHeight)
    .slice(0, 3);
  change();
  // Use the median of three elements, because one of them may be a row that has just been sorted elsewhere.
  const shifts = inView
    .filter(([element]) => element.isConnected)
    .map(([element, box]) => element.getBoundingClientRect().top - box.top)
    .sort((a, b) => Math.abs(a) - Math.abs(b));
  if (shifts.length) scrollBy(0, shifts[(shifts.length - 1) >> 1]);
}
