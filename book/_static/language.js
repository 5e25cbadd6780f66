// The words of the page's edition. The build translates each string that is typed right into a call of `say`.
function say(english, values = {}) {
  const words = globalThis.chineseWords?.[english] ?? english;
  return words.replace(/\{(\w+)\}/g, (mark, name) => values[name] ?? mark);
}

// The theme's labels that its own translations lack.
addEventListener("DOMContentLoaded", () => {
  const labels = {
    "Color mode": say("Color mode"),
    "System Settings": say("System Settings"),
    "Toggle primary sidebar": say("Open or close the menu"),
    "Toggle secondary sidebar": say("Open or close the page's contents"),
    "Link to this heading": say("Link to this heading"),
    Main: say("Menu"),
    Page: say("On this page"),
  };
  for (const [english, own] of globalThis.chineseWords ? Object.entries(labels) : []) {
    for (const name of ["title", "aria-label", "data-bs-title"]) {
      document.querySelectorAll(`[${name}="${english}"]`).forEach((part) => part.setAttribute(name, own));
    }
  }
});

// The switch leads to the same place: both editions have the same anchors and the same queries.
addEventListener("DOMContentLoaded", () => {
  const link = document.querySelector("a.language-switch");
  if (!link) return;
  const page = link.href;

  function place() {
    const named = document.getElementById(location.hash.slice(1));
    if (location.hash && !named) return location.hash; // The explorer keeps a long case there.
    const top = named?.getBoundingClientRect().top;
    if (top >= 0 && top < innerHeight) return location.hash;
    if (scrollY < 100) return "";
    const places = [...document.querySelectorAll(".bd-article :is(section, p, tr, .cell)[id]")];
    const header = document.querySelector(".bd-header-article").getBoundingClientRect().bottom;
    const distance = (element) => Math.abs(element.getBoundingClientRect().top - header);
    const shown = places.filter((element) => element.offsetParent);
    const nearest = shown.sort((a, b) => distance(a) - distance(b))[0];
    return nearest ? `#${nearest.id}` : "";
  }

  link.href = page + location.search + location.hash;
  for (const event of ["pointerdown", "focus", "click"]) {
    link.addEventListener(event, () => (link.href = page + location.search + place()));
  }
});
