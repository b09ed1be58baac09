// Calls to the server.

const DEADLINE_MS = 40_000;

/** The server said no, and would say so again. Any other error is worth another try. */
export class Refusal extends Error {}

export async function call(route, body, controller = new AbortController()) {
  const timer = setTimeout(() => controller.abort(), DEADLINE_MS);
  try {
    const response = await fetch(`${location.pathname}/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: controller.signal,
    });
    const answer = await response.json();
    if (response.ok) return answer;
    throw new (response.status < 500 ? Refusal : Error)(answer.message);
  } finally {
    clearTimeout(timer);
  }
}

/** Waits longer after each failure in a row, up to ten seconds. */
export function backOff(failures) {
  return new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 10_000)));
}
