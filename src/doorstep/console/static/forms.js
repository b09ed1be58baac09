// Forms are posted in place, so that a refusal appears beside what was typed and loses none of it.

import { refresh } from "./live.js";
import { post, showTrouble } from "./server.js";
import { localiseTimes } from "./times.js";

const TOAST_MS = 3000;
const attempts = new WeakMap();
let toastTimer;

export async function submit(event) {
  const { target: form, submitter: button } = event;
  if (form.method === "dialog") return;
  event.preventDefault();
  const fields = new URLSearchParams(new FormData(form, button));
  if (form.method === "get") return location.assign(`${form.action}?${fields}`);
  if (form.ariaBusy || button?.ariaDisabled) return;
  if (form.dataset.confirm && !(await confirmed(form, button))) return;

  const address = button?.getAttribute("formaction") ?? form.action;
  form.ariaBusy = "true";
  showTrouble(form, "");
  try {
    const response = await post(address, fields, { "Idempotency-Key": keyFor(form, fields) });
    attempts.delete(form);
    clearSent(form.querySelector("textarea"), fields.get("text"));
    await proceed(response, button?.dataset.done ?? form.dataset.done);
  } catch (error) {
    showTrouble(form, error.message);
    if (!form.isConnected) toast(error.message); // its card went meanwhile
  } finally {
    form.ariaBusy = null;
  }
}

function toast(words) {
  const place = document.getElementById("toast");
  place.textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (place.textContent = ""), TOAST_MS);
}

/** The same fields, sent again after a failure, carry the same key and so count once. */
function keyFor(form, fields) {
  if (attempts.get(form)?.body !== String(fields)) {
    attempts.set(form, { body: String(fields), key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  }
  return attempts.get(form).key;
}

function clearSent(box, sent) {
  if (box?.value.startsWith(sent)) box.value = box.value.slice(sent.length);
}

async function proceed(response, words) {
  if (response.status === 204) {
    if (words) toast(words);
    document.querySelector(".scroller")?.scrollTo({ top: 0 });
    refresh();
  } else if (response.headers.get("Content-Type").includes("json")) {
    location.assign((await response.json()).location);
  } else {
    const dialog = document.getElementById("result");
    dialog.innerHTML = await response.text();
    localiseTimes(dialog);
    dialog.addEventListener("close", () => dialog.replaceChildren(), { once: true }); // it held a secret
    dialog.showModal();
  }
}

function confirmed(form, button) {
  const dialog = document.getElementById("confirmation");
  dialog.querySelector("h2").textContent = form.dataset.confirm;
  dialog.querySelector("p").textContent = form.dataset.consequence;
  dialog.querySelector("[value=yes]").textContent = button.textContent.replace("…", "");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
