// A session's page: keeping the reader's place as more of the conversation is fetched.

let place = null; // what was at the top before "Show earlier", and where on the screen

// Every fetched stretch starts with its day, which is often the day of the one before.
function dropRepeatedDays() {
  for (const conversation of document.querySelectorAll(".conversation")) {
    const days = [...conversation.querySelectorAll(":scope > .day")];
    days.filter((day, at) => day.textContent === days[at - 1]?.textContent).forEach((day) => day.remove());
  }
}

// Beside the conversation there is room for the lists. Above it, on a phone, they stay folded.
function unfoldLists(within) {
  if (matchMedia("(max-width: 58rem)").matches) return;
  within.querySelectorAll("details.side").forEach((list) => (list.open = true));
}

document.addEventListener("htmx:beforeSwap", ({ target }) => {
  if (!target.matches("[data-earlier]")) return;
  const element = target.parentElement.querySelector(":scope > [data-earlier] ~ :not(.day)");
  place = element && { element, top: element.getBoundingClientRect().top };
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  dropRepeatedDays();
  if (target.id === "related") unfoldLists(target);
  if (place) scrollBy(0, place.element.getBoundingClientRect().top - place.top);
  place = null;
});

unfoldLists(document);

// The highlighted word with the most of the search around it. A word that the event uses often counts for less.
function bestMatch() {
  const marks = [...document.querySelectorAll("#here mark")].map((element) => ({
    element,
    word: element.textContent.toLowerCase(),
    top: element.getBoundingClientRect().top,
  }));
  const uses = new Map();
  marks.forEach(({ word }) => uses.set(word, (uses.get(word) ?? 0) + 1));
  for (const mark of marks) {
    const near = new Set(marks.filter(({ top }) => Math.abs(top - mark.top) < 60).map(({ word }) => word));
    mark.worth = [...near].reduce((sum, word) => sum + 1 + 1 / uses.get(word), 0);
  }
  return marks.sort((one, other) => other.worth - one.worth)[0]?.element;
}

// A match may lie far down a long event.
addEventListener("load", () => {
  const match = bestMatch();
  if (match?.getBoundingClientRect().bottom > innerHeight - 60) match.scrollIntoView({ block: "center" });
});
