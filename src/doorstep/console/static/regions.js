// Brings a live region up to date. A child whose key is unchanged is never touched, so focus,
// selection and typing survive.

const SETTLE_MS = 700;
const LINGER_MS = 1500;
const DECIDED_BY_ONE_PRESS = ".waiting, [data-live] > form.row:not([data-confirm])";
const settling = new WeakMap();

const keyed = (region) => new Map([...region.children].map((child) => [child.dataset.key, child]));

export function update(region, fresh) {
  holdingCardsStill(() => (region.dataset.live === "cards" ? updateCards : updateList)(region, fresh));
}

function updateList(region, fresh) {
  const present = keyed(region);
  const wanted = keyed(fresh);
  for (const [key, child] of present) if (!wanted.has(key)) child.remove();
  let previous = null;
  for (const [key, child] of wanted) {
    if (!present.has(key)) previous ? previous.after(child) : region.prepend(child);
    previous = present.get(key) ?? child;
  }
}

/** New cards go to the end, and one that is gone keeps its place for a while. */
function updateCards(region, fresh) {
  const present = keyed(region);
  const wanted = keyed(fresh);
  for (const [key, card] of present) if (key && !wanted.has(key)) retire(card);
  for (const [key, card] of wanted) if (!present.has(key)) region.append(card);
}

function retire(card) {
  const draft = card.querySelector("textarea")?.value.trim();
  const hadFocus = card.contains(document.activeElement);
  const note = Object.assign(document.createElement("p"), { textContent: "No longer waiting" });
  card.style.minHeight = `${card.getBoundingClientRect().height}px`;
  card.className = "card gone";
  card.tabIndex = -1;
  delete card.dataset.key;
  card.replaceChildren(note);
  if (hadFocus) card.focus({ preventScroll: true });
  if (draft) keepDraft(card, draft);
  else setTimeout(sweep, LINGER_MS, card);
}

function keepDraft(card, draft) {
  const text = Object.assign(document.createElement("textarea"), { value: draft, ariaLabel: "Unsent answer" });
  const dismiss = Object.assign(document.createElement("button"), { textContent: "Dismiss" });
  dismiss.addEventListener("click", () => remove(card));
  card.append(text, dismiss);
  if (document.activeElement === card) text.focus({ preventScroll: true });
}

function sweep(card) {
  // A touch screen leaves `:hover` on whatever was touched last.
  const pointedAt = matchMedia("(hover: hover)").matches && card.parentElement.matches(":hover");
  if (pointedAt) setTimeout(sweep, SETTLE_MS, card);
  else remove(card);
}

function remove(card) {
  if (card.contains(document.activeElement)) card.parentElement.closest("[tabindex]").focus({ preventScroll: true });
  holdingCardsStill(() => card.remove());
}

/** A card or row that has just appeared or moved takes no press, which was meant for something else. */
function holdingCardsStill(change) {
  const place = (card) => {
    const { x, y } = card.getBoundingClientRect();
    return `${Math.round(x)} ${Math.round(y)}`;
  };
  const cards = () => [...document.querySelectorAll(DECIDED_BY_ONE_PRESS)];
  const before = new Map(cards().map((card) => [card, place(card)]));
  change();
  for (const card of cards()) if (before.get(card) !== place(card)) settle(card);
}

function settle(card) {
  const disable = (state) => card.querySelectorAll("button").forEach((one) => (one.ariaDisabled = state));
  disable("true");
  clearTimeout(settling.get(card));
  settling.set(card, setTimeout(disable, SETTLE_MS, null));
}
