// A thread's page: it follows the server's lines, and sends messages, files and clicks.

import { api, toast } from "./console.js";

const byId = (id) => document.getElementById(id);
const scroll = byId("scroll"), lines = byId("lines"), composer = byId("composer"), thread = scroll.dataset.thread;
const complain = (error) => toast(error.message, "bad");
const newKey = () => [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");
let events, isAtEnd = true;

function keepAtEnd() {
  if (isAtEnd) scroll.scrollTop = scroll.scrollHeight;
}

function show({ order, changed, busy }) {
  // What has left the server's window stays, above it.
  const first = order.length ? [...lines.children].findIndex((line) => order.includes(line.id)) : 0;
  for (const line of [...lines.children].slice(Math.max(first, 0))) if (!order.includes(line.id)) line.remove();
  order.forEach((id, index) => {
    if (!changed[id]) return;
    const next = order.slice(index + 1).map(byId).find(Boolean), old = byId(id);
    const line = Object.assign(document.createElement("template"), { innerHTML: changed[id] }).content.firstElementChild;
    if (!old) lines.insertBefore(line, next ?? null);
    else if (!old.isEqualNode(line)) old.replaceWith(line);
  });
  byId("working").hidden = !busy;
  byId("lost").textContent = "";
  if (composer) byId("stop").hidden = !busy;
  keepAtEnd();
}

function follow() {
  events?.close();
  events = new EventSource(`/threads/${thread}/events`);
  events.addEventListener("lines", (event) => show(JSON.parse(event.data)));
  events.onerror = async () => {
    // A browser gives up after any answer but a stream, such as a proxy's during a restart. It never says why.
    const hasGivenUp = events.readyState === EventSource.CLOSED;
    const error = await api("GET", location.pathname).then(() => null, (error) => error);
    if (error?.status === 401) byId("lost").textContent = "You are signed out, so this page has stopped. Reload it to sign in.";
    else byId("lost").textContent = error?.message ?? "";
    if (hasGivenUp && ![401, 404].includes(error?.status)) setTimeout(() => document.hidden || follow(), 5000);
    keepAtEnd();
  };
}

scroll.addEventListener("scroll", () => (isAtEnd = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 60));
new ResizeObserver(keepAtEnd).observe(lines);
// A browser allows few connections to one host, so a tab that is out of sight holds none.
document.addEventListener("visibilitychange", () => events && (document.hidden ? events.close() : follow()));
if ("live" in scroll.dataset) follow();

lines.addEventListener("click", ({ target }) => {
  const { action } = target.dataset;
  if (!action) return;
  composer?.elements.text.focus();
  api("POST", "/chat/clicks", { action }).then((reply) => toast(reply.message), complain);
});

if (composer) {
  const { text } = composer.elements, unsent = byId("unsent"), uploads = `/api/threads/${thread}/uploads`;
  const say = (words, key) => api("POST", `/chat/${thread}/messages`, { text: words, key });
  let key = newKey();

  function chip(name) {
    const item = document.createElement("li"), button = item.appendChild(document.createElement("button"));
    Object.assign(button, { type: "button", className: "small", ariaLabel: `Remove ${name}` });
    button.append(Object.assign(document.createElement("span"), { textContent: name }), "×");
    button.onclick = () => api("DELETE", `${uploads}/${encodeURIComponent(name)}`).then(() => item.remove(), complain);
    [...unsent.children].find((other) => other.textContent === item.textContent)?.remove();
    unsent.append(item);
  }

  function attach(files) {
    if (!files.length) return;
    const form = new FormData();
    for (const file of files) form.append("files", file);
    // No message goes meanwhile, or it would go without them.
    const waiting = Object.assign(document.createElement("li"), { textContent: "Uploading…", className: "dim" });
    unsent.append(waiting);
    api("POST", uploads, form).then((reply) => {
      reply.files.forEach((file) => chip(file.filename));
      if (!reply.success) toast(reply.message, "bad");
    }, complain).finally(() => waiting.remove());
    text.focus();
  }

  composer.addEventListener("submit", async (event) => {
    event.preventDefault();
    const words = text.value;
    if (composer.ariaBusy || !(words.trim() || unsent.children.length)) return;
    if (unsent.querySelector(".dim")) return toast("Wait until the upload has finished.");
    if (/^[/!]new$/i.test(words.trim())) return location.assign("/chat");
    composer.ariaBusy = "true";
    try {
      const sent = await say(words, key);
      [key, isAtEnd, text.value] = [newKey(), true, text.value.replace(words, "")];
      if (sent.took_files) unsent.replaceChildren();
      if (!events || events.readyState === EventSource.CLOSED) location.assign(`/chat/${thread}`);
    } catch (error) {
      // The server remembers that it refused this key.
      if (error.status === 429) key = newKey();
      complain(error);
    } finally {
      composer.ariaBusy = null;
    }
  });
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  text.addEventListener("input", () => (key = newKey()));
  text.addEventListener("paste", (event) => attach(event.clipboardData.files));
  byId("attach").onclick = () => byId("chooser").click();
  byId("chooser").onchange = ({ target }) => {
    attach([...target.files]);
    target.value = "";
  };
  byId("stop").onclick = () => say("/stop", newKey()).then(() => text.focus(), complain);
  for (const name of ["dragover", "dragleave", "drop"]) {
    byId("main").addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      composer.classList.toggle("dropping", name === "dragover");
      if (name === "drop") attach(event.dataTransfer.files);
    });
  }
  for (const path of JSON.parse(composer.dataset.unsent)) chip(path.split("/").pop());
}
