// Ignores a second submit of a form for ten seconds. The browser would discard the response to the first, which may
// hold a new token or a new session.
const BLOCKED_MS = 10_000;
let sent = new WeakMap();

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  if (event.timeStamp - (sent.get(event.target) ?? -Infinity) < BLOCKED_MS) event.preventDefault();
  else sent.set(event.target, event.timeStamp);
});

addEventListener("pageshow", () => (sent = new WeakMap()));
