// Keys, copying and focus. What a key does is in the templates: it clicks the current item's [data-key].

let current = null; // the item that keys act on
let undoable = null; // the card that "u" acts on: the last that was changed, or a later one chosen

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
  if (item.querySelector("[data-key=u]")) undoable = item;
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
    const item = key === "u" && undoable?.isConnected ? undoable : current;
    const control = item?.querySelector(wanted);
    if (!control) return;
    if (!onScreen(item)) {
      select(item, true);
      toast("That card was off the screen, so nothing was done. Here it is.");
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

document.addEventListener("change", ({ target }) => target.closest("[data-submit-on-change]")?.requestSubmit());

document.addEventListener("htmx:afterSettle", ({ target: card }) => {
  if (!card.matches(".card:not([data-aside])")) return;
  if (card.matches("[data-settled]")) {
    select(items().slice(items().indexOf(card)).find((item) => item.matches(".card:not([data-settled])")) ?? card, true);
    undoable = card;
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

const first = document.querySelector("[data-start] [data-item], [data-item]#here");
if (first) select(first);
if (location.hash === "#search") document.getElementById("search")?.focus();
