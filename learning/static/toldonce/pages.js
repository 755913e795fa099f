// Keys, copying and focus. What a key does is in the templates: it clicks the current item's [data-key].

let current = null; // the item that keys act on
const ticked = new Set(); // the ids of ticked cards, since a card that is drawn again has lost its tick
const PLACE = `current ${location.pathname}${location.search}`; // where sessionStorage keeps the current item's id

const items = () => [...document.querySelectorAll("[data-item]")];

function onScreen(item) {
  const { top, bottom, height } = item.getBoundingClientRect();
  const floor = innerHeight - (document.querySelector(".keys")?.offsetHeight ?? 0);
  return height > 0 && Math.min(bottom, floor) - Math.max(top, 0) >= Math.min(height / 2, innerHeight / 4);
}

function select(item, focus) {
  current?.classList.remove("current");
  current = item;
  item.classList.add("current");
  sessionStorage.setItem(PLACE, item.id);
  if (focus) {
    item.focus({ preventScroll: true });
    item.scrollIntoView({ block: "nearest" });
  }
}

function move(step) {
  const all = items();
  const next = current && onScreen(current) ? all[all.indexOf(current) + step] : (all.find(onScreen) ?? all[0]);
  if (next) select(next, true);
}

// The chosen card's Restore, or its Undo if it is decided. Otherwise the page's Undo of the latest change.
function undoButton() {
  const latest = [...document.querySelectorAll("button[name=record]")].sort((one, other) => other.value - one.value)[0];
  return current?.querySelector("[data-key=u]:not([name=record]), [data-settled] [data-key=u]") ?? latest;
}

function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => (element.textContent = ""), 5000);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Enter" && !event.shiftKey && target.matches("[data-one-line]")) {
    target.form.requestSubmit();
  } else if (key !== "Escape" && target.matches("input:not(.tick), textarea, select")) {
    return;
  } else if (key === "j" || key === "k") {
    move(key === "j" ? 1 : -1);
  } else if (key === "/") {
    const box = document.querySelector("[type=search]");
    box ? box.select() : location.assign("/sessions#search");
  } else {
    const wanted = `[data-key="${CSS.escape(key === "Enter" && target === current ? "o" : key)}"]`;
    const control = key === "u" ? undoButton() : current?.querySelector(wanted);
    if (!control) return;
    const item = control.closest("[data-item]");
    if (!onScreen(item ?? control)) {
      item ? select(item, true) : control.focus();
      toast("That was off the screen, so nothing was done. Here it is.");
    } else if (!event.repeat) {
      control.click(); // a key held down must not approve a whole page
    }
  }
  event.preventDefault();
});

document.addEventListener("focusin", ({ target }) => {
  const item = target.closest("[data-item]");
  if (item) select(item);
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const source = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(source.textContent);
    toast("Copied");
  } catch {
    getSelection().selectAllChildren(source); // there is no clipboard over plain HTTP
    toast("Selected: copy it with the keyboard");
  }
});

// A decided card shrinks, so the second click of a double click would land on the card below.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest(".card :is(a, button, input.tick)")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

document.addEventListener("change", ({ target }) => {
  if (target.matches(".tick")) ticked[target.checked ? "add" : "delete"](target.closest(".card").id);
  target.closest("[data-submit-on-change]")?.requestSubmit();
});

document.addEventListener("htmx:afterSettle", ({ target: card }) => {
  if (ticked.has(card.id) && card.querySelector(".tick")) card.querySelector(".tick").checked = true;
  if (!card.matches(".card:not([data-aside])")) return;
  if (card.matches("[data-settled]")) {
    select(items().slice(items().indexOf(card)).find((item) => item.matches(".card:not([data-settled])")) ?? card, true);
  } else {
    select(card, true);
    card.querySelector("[autofocus]")?.focus();
  }
});

// An action may change other cards than its own, and the server redraws those that the page has.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["Shown-Memories"] = [...document.querySelectorAll(".card")].map((card) => card.id.slice(1)).join(" ");
});

// A page that Back revives may show cards that have been decided since.
addEventListener("pageshow", ({ persisted }) => persisted && document.querySelector(".card") && location.reload());

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (new URL(detail.xhr.responseURL).pathname === "/sign-in") {
    detail.shouldSwap = false;
    location.reload();
  }
});
document.addEventListener("htmx:sendError", () => toast("Toldonce is not answering. Is it still running?"));
document.addEventListener("htmx:responseError", ({ detail }) =>
  toast(`That did not work (${detail.xhr.status}). Reload the page and try again.`),
);

// After Back or a reload, the current card is the one that was chosen. If that card has gone, none is.
const chosen = performance.getEntriesByType("navigation")[0]?.type !== "navigate" && sessionStorage.getItem(PLACE);
const first = document.querySelector(chosen ? `#${CSS.escape(chosen)}[data-item]` : "[data-start] [data-item], [data-item]#here");
if (first) select(first);
if (location.hash === "#search") document.getElementById("search")?.focus();
