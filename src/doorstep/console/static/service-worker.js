// Shows pushes. It handles no request and caches nothing, so nothing private stays on the device.

const TITLES = {
  approval: "An approval is waiting",
  question: "An agent has a question",
  link_request: "An account asks to be linked",
};

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("push", (event) => {
  const trigger = event.data?.json().trigger;
  const options = { body: "Open Doorstep to see it.", icon: "static/icon-180.png" };
  event.waitUntil(self.registration.showNotification(TITLES[trigger] ?? "Something is waiting", options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(showCards());
});

async function showCards() {
  const [open] = await self.clients.matchAll({ type: "window" });
  if (!open) return self.clients.openWindow("./#waiting");
  open.postMessage("waiting"); // going to another address would lose what is typed there
  return open.focus();
}
