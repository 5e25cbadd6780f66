// The filter of an index: it keeps the entries that hold every word typed.
import { element } from "../elements.js";
import { addressQuery, messages } from "./logs.js";
import { segments } from "./segments.js";

const article = document.querySelector("article.bd-article");
const input = element("input", { id: "index-filter", type: "search", autocomplete: "off", spellcheck: false });
const status = element("p", { id: "index-status", role: "status" });
input.setAttribute("autocapitalize", "off");
document
  .getElementById("filter")
  .append(element("label", { htmlFor: input.id }, say("Filter this index")), input, status);

const entries = [...article.querySelectorAll("dt")].map((term) => {
  const parts = [term];
  while (parts.at(-1).nextElementSibling?.tagName === "DD") parts.push(parts.at(-1).nextElementSibling);
  // A symptom is the text below its recipe's link. Below an error or an API there are only links.
  const own = parts.filter((part) => part === term || !part.querySelector("a"));
  const heading = term.closest("section").querySelector("h2, h3");
  return { parts, text: [heading, ...own].map((part) => part.textContent).join(" ").toLowerCase() };
});

function filter() {
  // Numbers differ from reader to reader, and F is the usual name of a `functional` module.
  const typed = messages(input.value)[0].normalize("NFKC").replace(/\bF\./g, "functional.");
  const words = segments(typed.toLowerCase()).filter((word) => /[\p{L}_]/u.test(word) && !/^\d[\dx]*$/.test(word));
  let count = 0;
  for (const { parts, text } of entries) {
    const kept = words.every((word) => text.includes(word));
    count += kept;
    for (const part of parts) part.hidden = !kept;
  }
  for (const section of article.querySelectorAll("section section")) {
    section.hidden = !section.querySelector("dt:not([hidden])");
  }
  status.textContent = words.length ? say("{count} of {all} entries.", { count, all: entries.length }) : "";
  if (!count) {
    const href = `../search.html?${new URLSearchParams({ q: addressQuery(input.value) })}`;
    const link = element("a", { href }, say("Search the whole book."));
    status.replaceChildren(say("No entry holds all these words."), " ", link);
  }
  history.replaceState({ filter: input.value }, "");
}

input.addEventListener("input", filter);
input.value = history.state?.filter ?? ""; // Back returns to the filtered list.
if (input.value) filter();
