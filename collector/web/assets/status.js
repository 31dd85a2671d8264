// @ts-check
// Keeps the server-rendered page current without disturbing someone who is typing or selecting.
"use strict";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const offline = /** @type {HTMLElement} */ (document.getElementById("offline"));
let timer = 0;
let latestRequest = 0;

/** @param {Document} fresh */
function show(fresh) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(part.id);
    // Replacing the focused menu would close it.
    if (replacement && part !== document.activeElement && replacement.innerHTML !== part.innerHTML) {
      part.replaceChildren(...replacement.childNodes);
    }
  }
  document.title = fresh.title;
  document.body.dataset.refreshSeconds = fresh.body.dataset.refreshSeconds;
}

async function refresh() {
  const request = ++latestRequest;
  /** @type {Document | undefined} */
  let fresh;
  try {
    // Built afresh, since fetch refuses an address that holds a user name and password.
    const answer = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(15000) });
    fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  } catch {
    // The notice below says so.
  }
  if (request !== latestRequest) return;
  offline.hidden = Boolean(fresh?.getElementById("summary"));
  if (fresh && offline.hidden) show(fresh);
  schedule(1000 * Number(document.body.dataset.refreshSeconds));
}

/** @param {number} delay */
function schedule(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

/** @param {Event} event */
function filter(event) {
  event.preventDefault();
  const address = new URL(location.href);
  address.search = "";
  for (const [name, value] of new FormData(form)) {
    if (value) address.searchParams.set(name, String(value));
  }
  history.replaceState(null, "", address);
  latestRequest++;
  schedule(150);
}

form.addEventListener("input", filter);
form.addEventListener("submit", filter);
schedule(1000 * Number(document.body.dataset.refreshSeconds));
