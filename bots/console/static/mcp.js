// Shows how it went for a server that was still connecting, but never while someone is filling in a form.

import { api } from "./console.js";

async function follow(path) {
  const { state } = await api("GET", path);
  if (state !== "connecting" && !document.querySelector("dialog[open], form[aria-busy]")) location.reload();
  else setTimeout(start, 1000, path);
}

// A server that was removed meanwhile, or a session that has ended, leaves nothing to wait for.
const start = (path) => follow(path).catch(() => {});

for (const { dataset } of document.querySelectorAll("[data-connecting]")) setTimeout(start, 1000, dataset.connecting);
