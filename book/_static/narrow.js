// For what is wider than the screen: a figure opens to its full size in place, and whatever scrolls says so.

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// `parts` is an image, or an explorer's frames, which share a pane so that the slider keeps the reader's place.
function enlargeable(parts) {
  const figure = element("div", { className: "enlargeable" });
  const pane = element("div", { className: "pane" });
  const button = element("button", { type: "button", textContent: "Enlarge", ariaExpanded: "false" });
  parts[0].before(figure);
  pane.append(...parts);
  figure.append(button, pane);

  function toggle(across) {
    const open = figure.classList.toggle("enlarged");
    Object.assign(button, { textContent: open ? "Fit to page" : "Enlarge", ariaExpanded: String(open) });
    pane.scrollLeft = across * pane.scrollWidth - pane.clientWidth / 2;
  }
  button.addEventListener("click", () => toggle(0));
  pane.addEventListener("click", (event) => {
    if (button.offsetParent) toggle((event.clientX - pane.getBoundingClientRect().left) / pane.clientWidth);
  });
}

function cueScrolling(box) {
  const cue = element("div", { className: "scroll-cue", textContent: "Scroll sideways", ariaHidden: "true" });
  box.before(cue);

  function update() {
    const spare = box.scrollWidth - box.clientWidth;
    for (const one of [box, cue]) {
      one.classList.toggle("more-left", box.scrollLeft > 1);
      one.classList.toggle("more-right", spare - box.scrollLeft > 1);
    }
    box.tabIndex = spare > 1 ? 0 : -1; // for the arrow keys
  }
  box.addEventListener("scroll", update, { passive: true });
  const sizes = new ResizeObserver(() => requestAnimationFrame(update));
  sizes.observe(box);
  document.fonts.addEventListener("loadingdone", update); // an equation's width changes with its font
}

document.addEventListener("DOMContentLoaded", () => {
  const all = (selector) => document.querySelectorAll(`.bd-article :is(${selector}):not(.playground *)`);
  for (const image of all("img:not(.explorer img, a img)")) enlargeable([image]);
  for (const explorer of all(".explorer")) enlargeable([...explorer.querySelectorAll("[data-frame]")]);
  for (const box of all(".pane, .pst-scrollable-table-container, pre, div.math")) cueScrolling(box);
  // On a phone the page's contents are a drawer, which would go on covering the section that was chosen.
  const drawer = document.querySelector("#pst-secondary-sidebar-modal");
  drawer?.addEventListener("click", ({ target }) => target.closest("a") && drawer.close());
});
