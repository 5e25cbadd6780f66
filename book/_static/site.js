// What the theme leaves undone for keyboards and screen readers.
addEventListener("DOMContentLoaded", () => {
  // A box that scrolls sideways must be able to take the focus.
  for (const box of document.querySelectorAll(".bd-article :is(pre, .text_html)")) {
    box.tabIndex = 0;
  }
  for (const toggle of document.querySelectorAll(".bd-sidenav details > summary")) {
    const chapter = toggle.closest("li").querySelector("a").textContent;
    toggle.ariaLabel = say("Recipes in {chapter}", { chapter });
  }
  // These show their own text, which a different label would hide from voice control.
  for (const control of document.querySelectorAll(".search-button-field, .cell summary")) {
    control.removeAttribute("aria-label");
    control.removeAttribute("title");
  }
});

// Marks the sides on which a box hides something, since a phone shows no scroll bar.
addEventListener("DOMContentLoaded", () => {
  const article = document.querySelector(".bd-article");
  const BOXES = "pre, .text_html, .scrolls, .pst-scrollable-table-container";
  const mark = (box) => {
    box.classList.toggle("more-left", box.scrollLeft > 1);
    box.classList.toggle("more-right", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
  };
  const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => mark(target)));
  const watch = () => {
    sizes.disconnect();
    article.querySelectorAll(BOXES).forEach((box) => sizes.observe(box));
  };
  watch();
  new MutationObserver(watch).observe(article, { childList: true, subtree: true });
  article.addEventListener("scroll", ({ target }) => mark(target), true);
});

// The drawers and the search box are dialogs, which the theme opens and leaves open.
addEventListener("DOMContentLoaded", () => {
  const search = document.querySelector("#pst-search-dialog");
  const close = Object.assign(document.createElement("button"), {
    type: "button",
    className: "close-search",
    textContent: say("Close"),
    onclick: () => search.close(),
  });
  search.append(close);
  search.addEventListener("submit", () => search.close());

  for (const drawer of document.querySelectorAll("dialog[id$=sidebar-modal]")) {
    drawer.addEventListener("click", ({ target }) => target.closest("a") && drawer.close());
  }

  const menu = document.querySelector("#pst-primary-sidebar-modal");
  new MutationObserver(() => {
    if (menu.open) menu.querySelector("a.current")?.scrollIntoView({ block: "center", behavior: "instant" });
  }).observe(menu, { attributeFilter: ["open"] });
});
