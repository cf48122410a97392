const boxes = [...document.querySelectorAll(".filter input")];

function filter() {
  const shown = new Set(boxes.filter((box) => box.checked).map((box) => box.value));
  for (const item of document.querySelectorAll("[data-verdict]")) {
    item.hidden = !item.dataset.verdict.split(" ").some((verdict) => shown.has(verdict));
  }
}

// A link's target may be folded away or filtered out.
function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  for (let item = target; item; item = item.parentElement) {
    if (item.tagName === "DETAILS") item.open = true;
    item.hidden = false;
  }
  target.querySelector("summary")?.focus({ preventScroll: true });
  target.scrollIntoView();
}

document.addEventListener("change", filter);
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link && link.hash === location.hash) reveal(link.hash);
});
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("load", () => reveal(location.hash));
