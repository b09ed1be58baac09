// The chat page: what it knows, how it shows it, and its two loops, sending and fetching.

import * as kept from "./history.js";
import { draw, setText } from "./log.js";
import { backOff, call, Refusal } from "./server.js";

const NEAR_END_PIXELS = 80;
const $ = (id) => document.getElementById(id);

const state = {
  pairedAs: undefined, // null for a stranger; undefined until the server has said
  working: false,
  offline: false,
  trouble: "",
  offeredCode: null,
};
let toConfirm = [];
let polling = null;
let sending = false;

function standing() {
  if (state.offline) return ["Reconnecting…", ""];
  if (state.pairedAs === undefined) return ["Connecting…", ""];
  return state.pairedAs ? [`Paired as ${state.pairedAs}`, "good"] : ["Not paired", "caution"];
}

function show({ toEnd = false } = {}) {
  const scroller = $("scroller");
  const below = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
  const entries = kept.all();
  const [words, tone] = standing();
  draw(entries, send, state.offline);
  setText($("standing"), words);
  $("standing").dataset.tone = tone;
  setText($("trouble"), state.trouble);
  setText($("offered-code"), state.offeredCode ?? "");
  $("clear").hidden = entries.length === 0;
  $("welcome").hidden = entries.length > 0 || !state.pairedAs;
  $("unpaired").hidden = state.pairedAs !== null;
  $("offer").hidden = !state.offeredCode;
  $("how").hidden = Boolean(state.offeredCode);
  if (!state.working || state.offline) $("typing").replaceChildren();
  else if (!$("typing").firstChild) $("typing").append($("dots").content.cloneNode(true));
  if (toEnd || below < NEAR_END_PIXELS) scroller.scrollTop = scroller.scrollHeight;
}

function keep(entry) {
  if (kept.keep(entry)) return;
  state.trouble = "A message did not fit this browser’s storage, and will be gone after a reload.";
}

function send(text) {
  // Not randomUUID, which a page on plain http lacks.
  const id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  state.trouble = "";
  keep({ id, text, state: "unsent" });
  show({ toEnd: true });
  sendUnsent();
}

/** In order, and each under the same id however often it is tried, so it is taken once. */
async function sendUnsent() {
  if (sending) return;
  sending = true;
  let failures = 0;
  for (let entry; (entry = kept.all().find((one) => one.state === "unsent")); ) {
    let refusal;
    try {
      ({ refusal } = await call("messages", { id: entry.id, text: entry.text }));
    } catch (error) {
      if (!(error instanceof Refusal)) {
        state.offline = true;
        show();
        await backOff(++failures);
        continue;
      }
      refusal = error.message;
    }
    failures = 0;
    state.offline = false;
    keep({ ...entry, state: refusal ? "refused" : "sent", refusal });
    show();
    poll();
  }
  sending = false;
}

function take(update) {
  for (const { label, at, html, buttons } of update.messages) {
    const id = `${label} ${at}`;
    if (!kept.has(id)) keep({ id, html, buttons });
  }
  toConfirm = update.messages.map((message) => message.label);
  Object.assign(state, { pairedAs: update.paired_as, working: update.working, offline: false });
  if (state.pairedAs) state.offeredCode = null;
  show();
}

/** Takes over from any earlier call. A hidden tab leaves the browser's few connections free. */
async function poll() {
  const turn = { controller: null };
  polling?.controller?.abort();
  polling = turn;
  for (let wait = false, failures = 0; polling === turn && !document.hidden; ) {
    try {
      turn.controller = new AbortController();
      const asked = { confirmed: toConfirm, wait, working: state.working };
      const update = await call("poll", asked, turn.controller);
      if (polling !== turn) return;
      if (failures > 0) state.trouble = "";
      take(update);
      // Nothing comes for a stranger until they write again.
      if (!state.pairedAs && toConfirm.length === 0) return;
      [wait, failures] = [true, 0];
    } catch (error) {
      if (polling !== turn) return;
      if (error instanceof Refusal) state.trouble = error.message;
      state.offline = true;
      // What is fetched again is shown once, while an old label might name a new message.
      [wait, toConfirm] = [false, []];
      show();
      await backOff(++failures);
    }
  }
}

/** Pairing takes a click: a link alone must not make this browser write as somebody else. */
function readOffer() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code === null) return;
  history.replaceState(null, "", location.pathname);
  state.offeredCode = /^[\w-]{1,40}$/.test(code) ? code : null;
  show({ toEnd: true });
}

function answerOffer(accepted) {
  const code = state.offeredCode;
  state.offeredCode = null;
  if (accepted) send(`/pair ${code}`);
  else show();
  $("text").focus();
}

function fitText() {
  const text = $("text");
  text.style.height = "auto";
  text.style.height = `${text.scrollHeight + text.offsetHeight - text.clientHeight}px`;
}

$("composer").onsubmit = (event) => {
  event.preventDefault();
  if ($("text").value.trim()) send($("text").value.trimEnd());
  $("text").value = "";
  $("text").focus();
  fitText();
};
$("text").oninput = fitText;
$("text").onkeydown = (event) => {
  // A touch keyboard has no Shift+Enter, so there Enter stays a line break.
  const sends = !event.shiftKey && !event.isComposing && !matchMedia("(pointer: coarse)").matches;
  if (event.key === "Enter" && sends) {
    event.preventDefault();
    $("composer").requestSubmit();
  }
};
$("pair").onclick = () => answerOffer(true);
$("decline").onclick = () => answerOffer(false);
$("clear").onclick = () => {
  if (!confirm("Clear this browser’s copy of the chat? The agent still remembers it.")) return;
  kept.clear();
  show();
  $("text").focus();
};
$("command").textContent = `doorstep surface pair ${location.pathname.split("/").at(-1)}`;

addEventListener("hashchange", readOffer);
document.addEventListener("visibilitychange", poll);
kept.onChangeElsewhere(() => {
  show();
  if (!state.pairedAs) poll(); // the other tab may have paired
});

readOffer();
show({ toEnd: true });
poll();
sendUnsent();
