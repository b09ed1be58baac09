// Puts the server's times in the reader's zone and language.

const CLOCK = { hour: "numeric", minute: "2-digit" };
const DAY = { day: "numeric", month: "short" };
const format = (options) => new Intl.DateTimeFormat(undefined, options).format;
const today = format(CLOCK);
const thisYear = format({ ...DAY, ...CLOCK });
const longAgo = format({ ...DAY, year: "numeric" });
const exact = format({ dateStyle: "medium", timeStyle: "long" });

export function localiseTimes(within = document) {
  const now = new Date();
  for (const element of within.querySelectorAll("time")) {
    const at = new Date(element.dateTime);
    let words = at.getFullYear() === now.getFullYear() ? thisYear(at) : longAgo(at);
    if (at.toDateString() === now.toDateString()) words = today(at);
    if (element.dataset.style === "exact") words = exact(at);
    if (element.textContent !== words) element.textContent = words;
    element.title = exact(at);
  }
}
