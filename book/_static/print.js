// Paper is white, and cannot be unfolded.

addEventListener("beforeprint", () => {
  const page = document.documentElement.dataset, theme = page.theme;
  const folds = document.querySelectorAll("details.verdict:not([open]), .claim > details:not([open])");
  page.theme = "light";
  for (const fold of folds) fold.open = true;
  const restore = () => {
    page.theme = theme;
    for (const fold of folds) fold.open = false;
  };
  addEventListener("afterprint", restore, { once: true });
});
