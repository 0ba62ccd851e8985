// Keeps #page current, and says so plainly whenever it cannot vouch for what is shown.
import { holdingStill, morphChildren } from "./morph.js";

const VERSION = "Sealboard-Version";
const LABELS = { live: "Connected", paused: "Paused", lost: "Offline", expired: "Signed out", gone: "Gone" };
const REFUSALS = { 401: "expired", 403: "gone", 404: "gone" };
const ANSWER_TIME = 4000;
const HIDDEN_INTERVAL = 20_000;
const HIDDEN_PATIENCE = 90_000; // browsers wake a background tab only once a minute

const root = document.documentElement;
const page = document.getElementById("page");
const interval = Number(page.dataset.interval) * 1000;
const patience = interval + ANSWER_TIME;

let version = page.dataset.version;
// Wall-clock times, because timers stand still while a laptop sleeps. An answer is only as new as its question.
let vouchedAt = performance.timeOrigin;
let askedAt = vouchedAt;
let asking = false;
let again = false;
let failures = 0;
let timer;

export const address = () => location.pathname + location.search;
let drawn = address();

export function refresh() {
  clearTimeout(timer);
  again = asking;
  if (asking) return;
  asking = true;
  askedAt = Date.now();
  // A failure is reported through htmx:afterRequest.
  htmx.ajax("GET", address(), { source: page, swap: "morph", headers: { [VERSION]: version } }).catch(() => {});
}

function show(link) {
  if (root.dataset.link === link) return;
  root.dataset.link = link;
  document.getElementById("link-state").textContent = LABELS[link];
  const notice = document.getElementById(`link-${link}`)?.content.cloneNode(true);
  notice?.querySelector("time")?.append(`${new Date(vouchedAt).toISOString().slice(0, 19).replace("T", " ")} UTC`);
  document.getElementById("link-alert").replaceChildren(notice ?? "");
  document.title = document.title.replace(/^(\[.+?\] )?/, link === "live" ? "" : `[${LABELS[link]}] `);
}

const overdue = () => Date.now() - vouchedAt > (document.hidden ? HIDDEN_PATIENCE : patience);

// An old page is only "paused" until a question has gone unanswered: it may have just woken, or loaded slowly.
function watch() {
  if (!overdue() || !["live", "paused"].includes(root.dataset.link)) return;
  show(asking && Date.now() - askedAt > ANSWER_TIME ? "lost" : "paused");
}

function resume() {
  watch();
  refresh();
}

// A proxy's sign-in page or a captive portal also answers 200, but without the version.
const isOurs = (xhr) => xhr.status < 300 && xhr.getResponseHeader(VERSION) !== null;
const isWanted = ({ xhr, pathInfo }) => isOurs(xhr) && pathInfo.requestPath === address();

htmx.defineExtension("morph", {
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    if (drawn === address()) holdingStill(target, () => morphChildren(target, fragment));
    else {
      morphChildren(target, fragment);
      // These are other rows, so a table that scrolls by itself starts again from its first.
      for (const region of target.querySelectorAll("#results .scrolls")) region.scrollTop = 0;
    }
    drawn = address();
    return true;
  },
});

page.addEventListener("htmx:beforeSwap", ({ detail }) => {
  detail.shouldSwap &&= isWanted(detail);
});

page.addEventListener("htmx:afterRequest", ({ detail }) => {
  asking = false;
  failures = isOurs(detail.xhr) ? 0 : failures + 1;
  if (isWanted(detail)) {
    version = detail.xhr.getResponseHeader(VERSION);
    vouchedAt = askedAt;
    show(overdue() ? "lost" : "live");
  } else if (failures > (detail.xhr.status ? 0 : 1)) {
    // One request without any answer is forgiven: following a link cuts one off too.
    show(REFUSALS[detail.xhr.status] ?? "lost");
  }
  const pause = document.hidden ? HIDDEN_INTERVAL : Math.max(askedAt + interval - Date.now(), interval / 2);
  timer = setTimeout(refresh, again ? 0 : pause);
});

// The browser may bring this page back from its cache much later, exactly as it is left here.
addEventListener("pagehide", () => show("paused"));
addEventListener("pageshow", (event) => event.persisted && refresh());
addEventListener("offline", refresh);
addEventListener("online", refresh);
document.addEventListener("visibilitychange", () => document.hidden || resume());

show(overdue() ? "paused" : "live");
setInterval(watch, 250);
timer = setTimeout(refresh, overdue() ? 0 : interval);
