// Forms that call the API, and dialogs.
//
// A form with data-api="METHOD /path" sends data-body with its fields added, as JSON, or with an enctype, as a form.
// A field whose name is in the path, as {name}, goes there instead. Dots in a name nest. A checkbox gives a boolean,
// and a number field a number. data-as="lines" gives a list, "pairs" an object from NAME=value lines, and "json" what
// it holds. An empty field is left out, or with data-empty gives that JSON. Then the page is loaded again, or
// data-then, which may name a field of the reply as {name}, and shows data-done or the reply's message.

const csrf = document.querySelector("meta[name=csrf]").content;
let fading;

export async function api(method, path, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { "X-CSRF-Token": csrf, ...(isJson && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(() => {
    throw new Error("Hartline cannot be reached. Try again shortly.");
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  throw Object.assign(new Error(reply.detail ?? `Error ${response.status}.`), { fields: reply.fields, status: response.status });
}

export function toast(words, tone = "") {
  const place = document.getElementById("toast");
  Object.assign(place, { textContent: words, className: tone });
  clearTimeout(fading);
  fading = setTimeout(() => (place.textContent = ""), 4000 + 50 * words.length);
}

function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  if (!field.value.trim()) return field.dataset.empty && JSON.parse(field.dataset.empty);
  const lines = field.value.split("\n").map((line) => line.trim()).filter(Boolean);
  const label = field.labels[0]?.querySelector("span").textContent;
  switch (field.dataset.as ?? field.type) {
    case "number":
      return Number(field.value);
    case "lines":
      return lines;
    case "pairs":
      return Object.fromEntries(lines.map((line) => {
        const match = line.match(/^([^=]+?)\s*=\s*(.*)$/);
        if (!match) throw new Error(`${label}: each line should be NAME=value.`);
        return match.slice(1);
      }));
    case "json":
      try {
        return JSON.parse(field.value);
      } catch (error) {
        throw new Error(`${label}: ${error.message}`);
      }
    default:
      return field.value;
  }
}

function bodyOf(form, method, path) {
  if (form.getAttribute("enctype")) return new FormData(form);
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const field of form.querySelectorAll("[name]:enabled")) {
    const value = valueOf(field), names = field.name.split("."), last = names.pop();
    if (value === undefined || path.includes(`{${field.name}}`)) continue;
    names.reduce((inner, name) => (inner[name] ??= {}), body)[last] = value;
  }
  return method === "DELETE" ? undefined : body;
}

const filled = (pattern, find) => pattern.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(find(name)));

document.addEventListener("submit", async (event) => {
  const form = event.target, { api: request, confirm: question, done, then } = form.dataset;
  if (!request) return;
  event.preventDefault();
  if (form.ariaBusy || (question && !confirm(question))) return;
  const [method, path] = request.split(" "), named = (name) => form.querySelector(`[name="${CSS.escape(name)}"]`);
  form.ariaBusy = "true";
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
  try {
    const reply = await api(method, filled(path, (name) => named(name).value.trim()), bodyOf(form, method, path));
    sessionStorage.toast = done ?? reply.message ?? "";
    if (then) location.assign(filled(then, (name) => reply[name]));
    else location.reload();
  } catch (error) {
    const fault = form.querySelector(".fault");
    if (fault) fault.textContent = error.message;
    else toast(error.message, "bad");
    for (const each of error.fields ?? []) named(each.field)?.setAttribute("aria-invalid", "true");
    form.ariaBusy = null;
  }
});

document.addEventListener("click", ({ target }) => {
  document.getElementById(target.closest("[data-opens]")?.dataset.opens)?.showModal();
  target.closest("[data-closes]")?.closest("dialog").close();
});

// On a phone, a table has no head, and each cell after the first shows its heading.
for (const table of document.querySelectorAll(".table > table")) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => (cell.children.length ? "" : cell.textContent));
  for (const cell of table.querySelectorAll(":scope > tbody > tr > td + td")) {
    if (headings[cell.cellIndex]) cell.dataset.label = headings[cell.cellIndex];
  }
}

if (sessionStorage.toast && document.getElementById("toast")) toast(sessionStorage.toast);
sessionStorage.removeItem("toast");
