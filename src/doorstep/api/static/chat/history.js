// The chat as this browser keeps it. Each entry has a key of its own, so that two tabs never
// overwrite each other's.

const PREFIX = `doorstep ${location.pathname} `;
const MAX_ENTRIES = 500;
const MAX_CHARACTERS = 2_000_000;

const entries = new Map();
for (const key of Object.keys(localStorage)) adopt(key, localStorage.getItem(key));

function adopt(key, stored) {
  if (!key.startsWith(PREFIX)) return;
  const id = key.slice(PREFIX.length);
  if (stored === null) entries.delete(id);
  else entries.set(id, JSON.parse(stored));
}

function forget(entry) {
  entries.delete(entry.id);
  localStorage.removeItem(PREFIX + entry.id);
}

const settled = () => all().filter((entry) => entry.state !== "unsent");

export const all = () => [...entries.values()].sort((a, b) => a.place - b.place);
export const has = (id) => entries.has(id);
export const clear = () => settled().forEach(forget);

/** Says whether the entry will outlast a reload. The oldest ones make room for it. */
export function keep(entry) {
  entry.place ??= (all().at(-1)?.place ?? 0) + 1;
  entries.set(entry.id, entry);
  const stored = JSON.stringify(entry);
  if (stored.length > MAX_CHARACTERS) return false;
  const older = settled().filter((other) => other.id !== entry.id);
  while (older.length >= MAX_ENTRIES) forget(older.shift());
  for (;;) {
    try {
      localStorage.setItem(PREFIX + entry.id, stored);
      return true;
    } catch {
      if (older.length === 0) return false;
      forget(older.shift());
    }
  }
}

export function onChangeElsewhere(listener) {
  addEventListener("storage", ({ key, newValue }) => {
    if (key === null) entries.clear();
    else adopt(key, newValue);
    listener();
  });
}
