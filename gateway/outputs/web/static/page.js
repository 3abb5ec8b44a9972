// Keeps the page fresh, sends its forms without leaving it, and says so when the gateway cannot be reached.
"use strict";

const REFRESH_MS = 1000 * document.body.dataset.refreshSeconds;
const PATIENCE_MS = 3 * REFRESH_MS + 4000;
const lost = document.getElementById("lost");
const toast = document.getElementById("toast");
let heardAt = Date.now();
let touchedAt = 0;
let refreshes = 0;
let refreshTimer, toastTimer;

// Patches in place, so that focus, typing and open panels survive. An element whose id changed is replaced
// instead, so a focused button never turns into another pond's.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  freshes.forEach((child, index) => (olds[index] ? patch(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

async function load(url, options) {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 20000);
  const response = await fetch(url, { ...options, signal: abort.signal });
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

function showConnection() {
  const seconds = Math.round((Date.now() - heardAt) / 1000);
  const offline = 1000 * seconds > PATIENCE_MS;
  const [unit, count] = seconds < 120 ? ["seconds", seconds] : ["minutes", Math.round(seconds / 60)];
  document.body.classList.toggle("offline", offline);
  lost.hidden = !offline;
  if (offline) document.title = lost.querySelector("strong").textContent;
  lost.querySelector("span").textContent = lost.dataset[unit].replace("{count}", count);
}

async function refresh() {
  clearTimeout(refreshTimer);
  const turn = ++refreshes;
  try {
    if (document.hidden) return;
    const [response, page] = await load(location.href);
    if (response.redirected || response.status === 404) return location.reload(); // logged out, or the pond is gone
    // Nothing moves under a finger.
    await new Promise((done) => setTimeout(done, Math.max(0, touchedAt + 800 - Date.now())));
    if (!response.ok || turn !== refreshes) return;
    for (const id of ["top", "main"]) patch(document.getElementById(id), page.getElementById(id));
    document.title = page.title;
    heardAt = Date.now();
    showConnection();
  } catch {
    // showConnection tells, once the silence has lasted.
  } finally {
    if (turn === refreshes) refreshTimer = setTimeout(refresh, REFRESH_MS);
  }
}

function tell(text, kind) {
  toast.textContent = text;
  toast.className = kind;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), kind === "failed" ? 15000 : 5000 + 60 * text.length);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("action") !== "act") return;
  event.preventDefault();
  tell(toast.dataset.sending, "");
  try {
    const [response, page] = await load("act", { method: "POST", body: new URLSearchParams(new FormData(form)) });
    if (response.redirected) return location.reload();
    tell(page.getElementById("reply").textContent, response.ok ? "" : "failed");
    if (response.ok) form.reset();
  } catch {
    tell(toast.dataset.failed, "failed");
  }
  touchedAt = 0;
  refresh();
});

document.addEventListener("pointerdown", () => (touchedAt = Date.now()));
document.addEventListener("visibilitychange", () => {
  showConnection();
  refresh();
});
setInterval(showConnection, 1000);
refreshTimer = setTimeout(refresh, REFRESH_MS);
