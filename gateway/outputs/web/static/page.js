// Keeps the page fresh, sends its forms without leaving it, and lets no tap land on a button that has only just come.
"use strict";

const REFRESH_MS = 1000 * document.body.dataset.refreshSeconds; // 0 on a page that does not refresh
const PATIENCE_MS = 3 * REFRESH_MS + 4000;
const SETTLE_MS = 1000; // from the eye to the finger, with some to spare
const DOUBLE_TAP_MS = 700;
const FINGER_PX = 20;
const RETRY_MS = 10 * 60 * 1000;
const [lost, toast, missed] = ["lost", "toast", "missed"].map((id) => document.getElementById(id));
let heardAt = Date.now();
let touchedAt = 0;
let lastTap = { at: 0 };
let unanswered = {}; // the last form that was sent, while its answer has not come
let sending = false;
let refreshes = 0;
let refreshTimer;

// In place, so that focus, typing and open panels survive. An element with an id never turns into another.
function patch(old, fresh) {
  if (old.isEqualNode(fresh) || (old.open && "still" in old.dataset)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) {
    if (!["open", "aria-disabled"].includes(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  [...old.children].filter((child) => child.id && !wanted.has(child.id)).forEach((child) => child.remove());
  const named = new Map([...old.children].map((child) => [child.id, child]));
  let next = old.firstChild;
  const dropNext = () => {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  };
  for (const child of [...fresh.childNodes]) {
    const twin = child.id ? named.get(child.id) : !next?.id && next?.nodeName === child.nodeName && next;
    while (child.id && twin && next && !next.id) dropNext();
    if (twin && twin === next) next = next.nextSibling;
    else old.insertBefore(twin || child, next);
    if (twin) patch(twin, child);
  }
  while (next) dropNext();
}

const buttons = () => [...document.querySelectorAll("[method=post] button")];

function hold(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(button.timer);
  button.timer = setTimeout(() => sending || button.removeAttribute("aria-disabled"), SETTLE_MS);
}

// A button that this change brings, moves or rewords does nothing until it has had time to be seen.
function settle(change) {
  const look = (button) => ({ box: button.getBoundingClientRect(), words: button.textContent });
  const before = new Map(buttons().map((button) => [button, look(button)]));
  change();
  for (const button of buttons()) {
    const [was, is] = [before.get(button), look(button)];
    const moved = (side) => Math.abs(was.box[side] - is.box[side]) > FINGER_PX / 2;
    if (!was || was.words !== is.words || ["top", "left", "bottom", "right"].some(moved)) hold(button);
  }
}

async function load(url, options) {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 25000);
  const response = await fetch(url, { ...options, signal: abort.signal });
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

// What was typed waits out a login.
function leave(url) {
  for (const form of document.querySelectorAll("[data-draft]")) {
    const typed = [...form.elements].filter((field) => field.value !== (field.defaultValue ?? "") || field.checked);
    sessionStorage[form.id] = JSON.stringify(typed.map((field) => [field.name, field.value]));
  }
  url ? location.assign(url) : location.reload();
}

function restoreDrafts() {
  for (const form of document.querySelectorAll("[data-draft]")) {
    for (const [name, value] of JSON.parse(sessionStorage[form.id] ?? "[]")) {
      Object.assign(form.elements[name], form.elements[name].type === "checkbox" ? { checked: true } : { value });
    }
    sessionStorage.removeItem(form.id);
  }
}

function showConnection() {
  const seconds = Math.round((Date.now() - heardAt) / 1000);
  const offline = REFRESH_MS > 0 && 1000 * seconds > PATIENCE_MS;
  const [unit, count] = seconds < 120 ? ["seconds", seconds] : ["minutes", Math.round(seconds / 60)];
  if (offline === lost.hidden) {
    settle(() => {
      document.body.classList.toggle("offline", offline);
      lost.hidden = !offline;
    });
  }
  if (offline) document.title = lost.querySelector("strong").textContent;
  lost.querySelector("span").textContent = lost.dataset[unit].replace("{count}", count);
}

async function refresh() {
  clearTimeout(refreshTimer);
  const turn = ++refreshes;
  try {
    if (document.hidden) return;
    const [response, page] = await load(location.href);
    const style = (each) => each.getElementById("style").getAttribute("href");
    // Logged out, or the pond is gone, or the gateway has been upgraded.
    if (response.redirected || response.status === 404 || style(page) !== style(document)) return leave();
    // Nothing moves under a finger.
    await new Promise((done) => setTimeout(done, Math.max(0, touchedAt + DOUBLE_TAP_MS - Date.now())));
    if (!response.ok || turn !== refreshes) return;
    settle(() => {
      for (const id of ["top", "main"]) patch(document.getElementById(id), page.getElementById(id));
      document.dispatchEvent(new Event("refreshed"));
    });
    document.title = page.title;
    heardAt = Date.now();
    showConnection();
  } catch {
    // showConnection tells, once the silence has lasted.
  } finally {
    if (turn === refreshes && REFRESH_MS) refreshTimer = setTimeout(refresh, REFRESH_MS);
  }
}

// A failure stays until it is tapped away.
function tell(box, text, failed) {
  const { top, bottom } = box.getBoundingClientRect();
  for (const button of box.textContent ? buttons() : []) {
    const place = button.getBoundingClientRect();
    if (place.bottom > top && place.top < bottom) hold(button); // it may now be uncovered
  }
  box.textContent = text;
  box.className = failed ? "failed" : "";
  clearTimeout(box.timer);
  if (text && !failed) box.timer = setTimeout(() => sending || tell(box, ""), 4000 + 80 * text.length);
}

async function send(form) {
  const body = new URLSearchParams(new FormData(form));
  const attempt = body.get("attempt");
  body.delete("attempt");
  // The gateway knows a second try by its attempt, so feed is not entered twice because an answer was lost.
  const isRetry = unanswered.body === `${body}` && Date.now() - unanswered.at < RETRY_MS;
  if (!isRetry) unanswered = { body: `${body}`, at: Date.now(), attempt: attempt + Math.random() };
  body.set("attempt", unanswered.attempt);
  const [response, page] = await load("act", { method: "POST", body });
  if (response.redirected) return leave(response.url);
  tell(toast, page.getElementById("reply").textContent, !response.ok);
  unanswered = {};
  const panel = form.closest("details");
  if (panel && (response.ok || "still" in panel.dataset)) panel.open = false;
  if (response.ok) form.reset();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("action") !== "act") return;
  event.preventDefault();
  sending = true;
  buttons().forEach(hold);
  tell(missed, "");
  tell(toast, toast.dataset.sending);
  await send(form).catch(() => tell(toast, toast.dataset.failed, true));
  sending = false;
  buttons().forEach(hold);
  touchedAt = 0;
  // A page that does not refresh looks once, when the command has had time to be stored.
  REFRESH_MS ? refresh() : setTimeout(refresh, SETTLE_MS);
});

document.addEventListener("click", (event) => {
  const { target, pageX: x, pageY: y } = event;
  const isNear = Math.hypot(x - lastTap.x, y - lastTap.y) < 2 * FINGER_PX;
  const age = Date.now() - lastTap.at;
  if (event.detail && isNear && age < DOUBLE_TAP_MS) return event.preventDefault();
  if (target.closest("[aria-disabled]")) {
    if (!sending && !(isNear && age < 2 * SETTLE_MS)) tell(missed, missed.dataset.text);
    return event.preventDefault();
  }
  if (target.closest("button, summary, #toasts")) lastTap = { at: Date.now(), x, y };
  if (target.closest("#toasts")) tell(target, "");
  if (target.closest("summary")) buttons().forEach(hold);
});
document.addEventListener("pointerdown", () => (touchedAt = Date.now()));
document.addEventListener("visibilitychange", () => {
  showConnection();
  if (REFRESH_MS) refresh();
});
buttons().forEach(hold); // the second of two taps on a link lands on this page
setInterval(showConnection, 1000);
if (REFRESH_MS) refreshTimer = setTimeout(refresh, REFRESH_MS);
restoreDrafts();
