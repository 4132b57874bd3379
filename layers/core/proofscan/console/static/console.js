// What every page has: forms and buttons that call the API, dialogs, menus, copying and polling.
//
//   data-api="POST /path"   on a form, or on a button with an optional data-body
//   data-confirm="..."      asks first
//   data-reveal="field"     shows that field of the answer once, in the #secret dialog
//   data-goto="/a/{id}"     goes there afterwards, where the page would otherwise reload
//   data-done="..."         the toast that follows
import { call, requireSession, resumeSession } from "./api.js";
import { fill, showKeptToast, toast, toastOnNextPage, working } from "./feedback.js";
import { bodyOf, showChosenParts } from "./fields.js";

const POLL_MILLISECONDS = 3000;

function ask(id, slots) {
  const dialog = fill(document.getElementById(id), slots);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

export async function perform(source, body) {
  const { api, reveal, revealTitle, revealNote, goto, done } = source.dataset;
  const answer = await call(...api.split(" "), body);
  source.closest("dialog")?.close();
  if (reveal) await ask("secret", { title: revealTitle, note: revealNote, value: answer[reveal] });
  if (done) toastOnNextPage(done);
  if (answer.authorization_url) location.assign(answer.authorization_url);
  else if (goto) location.assign(goto.replace(/\{(\w+)\}/, (_, name) => answer[name]));
  else location.reload();
  // The button stays busy while the next page loads, so that a second click starts nothing.
  await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
}

async function press(button) {
  const { confirm, body } = button.dataset;
  const words = { question: confirm, action: button.textContent.trim() };
  if (confirm && await ask("confirm", words) !== "yes") return;
  await working(button, null, () => perform(button, body && JSON.parse(body)));
}

async function copy(button) {
  const source = button.closest(".copyable, .listing").querySelector("code, pre");
  try {
    await navigator.clipboard.writeText(source.textContent);
    const label = button.querySelector("span");
    label.dataset.rest ??= label.textContent;
    label.textContent = "Copied";
    setTimeout(() => { label.textContent = label.dataset.rest; }, 2000);
  } catch {
    getSelection().selectAllChildren(source);
    toast("The browser refused the clipboard. The text is selected for you to copy.", "warn");
  }
}

// The access cookie may have run out since the page was loaded.
function download(link, event) {
  event.preventDefault();
  working(link, null, async () => {
    await requireSession();
    location.assign(link.href);
  });
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".dropdown[open]")) menu.open = menu === except;
}

// A region with data-poll is fetched again for as long as the server marks it so.
async function poll() {
  const region = document.querySelector("[data-poll]");
  if (!region) return;
  if (!document.hidden) await refresh(region).catch(() => {});
  setTimeout(poll, POLL_MILLISECONDS);
}

async function refresh(region) {
  const response = await fetch(location.href, { redirect: "manual" });
  if (response.type === "opaqueredirect" && !await resumeSession()) delete region.dataset.poll;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(region.id);
  if (!fresh || document.querySelector("dialog[open]") || region.querySelector("[aria-busy]")) return;
  for (const { id } of region.querySelectorAll("details[id][open]")) {
    page.getElementById(id)?.setAttribute("open", "");
  }
  if (fresh.isEqualNode(region)) return;
  const stops = (parent) => [...parent.querySelectorAll("a, button, summary")];
  const focused = stops(region).indexOf(document.activeElement);
  region.replaceWith(fresh);
  stops(fresh)[focused]?.focus({ preventScroll: true });
}

const CLICKS = {
  "button[data-api]": press,
  "[data-copy]": copy,
  "[data-download]": download,
  "[data-opens]": (button) => document.getElementById(button.dataset.opens).showModal(),
  "[data-closes]": (button) => button.closest("dialog").close(),
  ".menu-button": (button) => { button.ariaExpanded = String(button.ariaExpanded !== "true"); },
};

document.addEventListener("click", (event) => {
  closeMenus(event.target.closest(".dropdown > summary")?.parentElement);
  for (const [selector, act] of Object.entries(CLICKS)) {
    const element = event.target.closest(selector);
    if (element) act(element, event);
  }
});

document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());
document.addEventListener("change", ({ target }) => target.form && showChosenParts(target.form));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.api || event.defaultPrevented) return;
  event.preventDefault();
  working(event.submitter, form, async () => perform(form, await bodyOf(form)));
});

for (const form of document.forms) showChosenParts(form);
for (const evidence of document.querySelectorAll(".answer mark")) {
  const answer = evidence.parentElement;
  answer.scrollTop = evidence.offsetTop + 3 * evidence.offsetHeight - answer.clientHeight;
}
showKeptToast();
setTimeout(poll, POLL_MILLISECONDS);
