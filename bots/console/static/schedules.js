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
