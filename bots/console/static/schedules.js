import { api } from "./console.js";

// A schedule is timed in one way, so the fields of the others are neither shown nor sent.
for (const choice of document.querySelectorAll("[data-timing]")) {
  const follow = () => {
    for (const part of choice.form.querySelectorAll("[data-way]")) {
      part.hidden = part.disabled = part.dataset.way !== choice.value;
    }
  };
  choice.addEventListener("change", follow);
  follow();
}

// The history gets a run's outcome as soon as there is one, but not from under someone who is filling in a form.
const running = document.querySelector("[data-running]")?.dataset.running;
async function awaitOutcome() {
  const schedule = await api("GET", running).catch(() => ({ running: true }));
  if (schedule.running || document.querySelector("dialog[open]")) setTimeout(awaitOutcome, 2000);
  else location.reload();
}
if (running) setTimeout(awaitOutcome, 1000);
