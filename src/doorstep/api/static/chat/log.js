// Draws the messages. An entry's element is made once, so a screen reader announces it once.

const log = document.getElementById("log");
const drawn = new Map();

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function mine(entry) {
  const item = element("div", "entry mine");
  const bubble = element("div", "bubble", entry.text);
  bubble.dir = "auto";
  item.append(element("span", "unseen", "You:"), bubble, element("p", "note"));
  return item;
}

function theirs(entry, send) {
  const item = element("div", "entry");
  const bubble = element("div", "bubble prose");
  bubble.dir = "auto";
  bubble.innerHTML = entry.html; // the server renders it, with raw HTML switched off
  item.append(element("span", "unseen", "Doorstep:"), bubble);
  if (entry.buttons.length > 0) {
    const actions = item.appendChild(element("div", "actions"));
    for (const { label, command } of entry.buttons) {
      actions.appendChild(element("button", "", label)).onclick = () => send(command);
    }
  }
  return item;
}

export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function draw(entries, send, offline) {
  const ids = new Set(entries.map((entry) => entry.id));
  for (const [id, item] of drawn) {
    if (ids.has(id)) continue;
    item.remove();
    drawn.delete(id);
  }
  for (const entry of entries) {
    if (!drawn.has(entry.id)) {
      drawn.set(entry.id, log.appendChild(entry.state ? mine(entry) : theirs(entry, send)));
    }
    if (!entry.state) continue;
    const item = drawn.get(entry.id);
    const notes = { refused: `Refused. ${entry.refusal}`, unsent: offline && "Waiting to send…" };
    item.dataset.state = entry.state;
    setText(item.querySelector(".note"), notes[entry.state] || "");
  }
}
