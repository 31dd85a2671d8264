// @ts-check
// Keeps the server-rendered page current, and its filter in the address.
"use strict";

const patience = 15000;
let timer = 0;
let latestRequest = 0;

/**
 * fetch refuses an address that holds a user name and password.
 * @param {string} address
 * @returns {string}
 */
function withoutPassword(address) {
  const url = new URL(address);
  return url.origin + url.pathname + url.search;
}

/** @returns {Promise<Document | undefined>} */
async function fetchPage() {
  try {
    const answer = await fetch(withoutPassword(location.href), { signal: AbortSignal.timeout(patience) });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    // A proxy's error page is no answer either.
    return fresh.getElementById("offline") ? fresh : undefined;
  } catch {
    return undefined;
  }
}

async function refresh() {
  const request = ++latestRequest;
  const fresh = await fetchPage();
  if (request !== latestRequest) return;
  if (fresh) {
    morphBody(fresh.body);
    document.title = fresh.title;
  } else {
    document.body.classList.add("offline");
    document.getElementById("offline")?.removeAttribute("hidden");
  }
  scheduleNext();
}

/**
 * Also discards an answer that is on its way.
 * @param {number} delay
 */
function schedule(delay) {
  latestRequest++;
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

function scheduleNext() {
  const seconds = Number(document.body.dataset.refreshSeconds);
  if (seconds > 0) schedule(1000 * seconds);
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const address = new URL(location.href);
  address.search = "";
  const fields = new FormData(form);
  for (const name of fields.keys()) {
    const value = fields.getAll(name).join(",");
    if (value) address.searchParams.set(name, value);
  }
  history.replaceState(null, "", address);
  schedule(150);
}

/**
 * @param {HTMLFormElement} form
 * @param {string} to
 */
async function controlReplay(form, to) {
  const body = new URLSearchParams({ to });
  // If it fails, the refresh says so.
  await fetch(withoutPassword(form.action), { method: "POST", body, redirect: "manual" }).catch(() => {});
  schedule(0);
}

document.addEventListener("input", ({ target }) => {
  const isField = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (isField && target.form) filter(target.form);
});
// The link has the filter as the server last saw it, and the form has what was chosen since.
document.addEventListener("click", (event) => {
  const form = event.target instanceof Element && event.target.closest("#all-levels")?.closest("form");
  if (!form || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  for (const box of form.querySelectorAll("input")) box.checked = false;
  filter(form);
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.id === "replay") controlReplay(form, /** @type {HTMLButtonElement} */ (event.submitter).value);
  else filter(form);
});
scheduleNext();
