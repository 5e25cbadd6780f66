// The search page.
import { element, prose } from "./elements.js";
import { openFinder } from "./search/finder.js";
import { addressQuery } from "./search/logs.js";
import { segments } from "./search/segments.js";

const LONGEST_EXCERPT = 320;
const MOST_WEAKER = 4;

const form = document.getElementById("search-form");
const status = document.getElementById("search-status");
const answerList = document.getElementById("search-results");
const weakerList = document.getElementById("search-weaker");

class LoadError extends Error {}

// Only what arrived is kept, so the next search asks again for what did not.
const loaded = new Map();
async function load(name) {
  if (!loaded.has(name)) {
    try {
      const response = await fetch(`_search/${name}.json`, { cache: "no-cache" });
      loaded.set(name, await response.json());
    } catch (cause) {
      throw new LoadError(name, { cause });
    }
  }
  return loaded.get(name);
}

let opening;
function finder() {
  return (opening ??= openFinder(load).catch((error) => {
    opening = undefined;
    throw error;
  }));
}

const shortened = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

function excerpt(passage, text, matches) {
  function marked(part) {
    const words = segments(part);
    // The browser splits a Chinese word that it does not know into characters.
    const isPair = (a, b) => /^[\u4e00-\u9fff]{2}$/.test(a + b) && matches(a + b);
    const isMatch = (word, i) => matches(word) || isPair(words[i - 1], word) || isPair(word, words[i + 1]);
    return words.map((word, i) => (isMatch(word, i) ? element("mark", {}, word) : word));
  }
  if (passage?.kind === "error" || passage?.kind === "wording") {
    const remark = passage.kind === "wording" ? `${say("In another release or on another device:")} ` : "";
    return [remark, element("samp", {}, ...marked(shortened(text, LONGEST_EXCERPT)))];
  }
  return prose(text).flatMap((part) =>
    typeof part === "string" ? marked(part) : element("code", {}, ...marked(part.textContent)),
  );
}

function entry(page, matches) {
  const href = `${page.name}.html${page.passage ? `#${page.passage.anchor}` : ""}`;
  const lacks = say("Does not mention: {words}", { words: shortened(page.lacks.join(", "), 120) });
  return element(
    "li",
    {},
    element("a", { href }, ...prose(page.title)),
    element("p", { className: "excerpt" }, ...excerpt(page.passage, page.excerpt, matches)),
    page.english && element("p", { lang: "en" }, ...excerpt(page.passage, page.english, matches)),
    element("p", {}, ...prose(page.description)),
    element("p", { lang: page.otherTitle.lang }, ...prose(page.otherTitle.text)),
    page.lacks.length ? element("p", { className: "lacks" }, lacks) : "",
  );
}

// The best page for each of a log's errors comes before the second best for any.
function entries(found, kind, listed) {
  return found
    .flatMap((asked) => asked[kind].map((page, rank) => ({ page, rank, matches: asked.matches })))
    .sort((a, b) => a.rank - b.rank)
    .filter(({ page }) => !listed.has(page.name) && listed.add(page.name))
    .map(({ page, matches }) => entry(page, matches));
}

function present(found, query) {
  const listed = new Set();
  const answers = entries(found, "answers", listed);
  const weaker = entries(found, "weaker", listed).slice(0, MOST_WEAKER);
  if (answers.length) answerList.append(element("ol", {}, ...answers));
  if (weaker.length) {
    const note = element("p", {}, say("These pages share only some of your words."));
    weakerList.append(element("h2", {}, say("Weaker suggestions")), note, element("ul", {}, ...weaker));
  }
  const count =
    answers.length === 1
      ? say("Found 1 page.")
      : say("Found {count} pages, the closest first.", { count: answers.length });
  status.textContent = answers.length ? count : say("Nothing found: the book has no answer to this.");
  if (found[0].message !== query.trim()) {
    const quoted = found.map(({ message }) => element("samp", {}, shortened(message, 120)));
    status.append(" ", say("Searched for"), ...quoted.flatMap((text, i) => [i ? ` ${say("and")} ` : " ", text]));
  }
}

let latest = 0;
async function show(query) {
  const turn = ++latest;
  form.q.value = query;
  answerList.replaceChildren();
  weakerList.replaceChildren();
  status.textContent = query.trim() && say("Searching…");
  if (!query.trim()) {
    finder().catch(() => {}); // It loads while the reader types. A search reports a failure.
    return form.q.focus();
  }
  try {
    const found = await (await finder())(query);
    if (turn === latest) present(found, query);
  } catch (error) {
    if (turn !== latest) return;
    const lost = error instanceof LoadError;
    status.textContent = lost
      ? say("The search index did not load. Check the connection, then search again.")
      : say("Search failed: {error}", { error });
    if (!lost) throw error;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = form.q.value;
  history.pushState({ query }, "", `?${new URLSearchParams({ q: addressQuery(query) })}`);
  show(query);
});
form.q.addEventListener("keydown", (event) => {
  // While Chinese is being composed, Enter picks a candidate.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
});
// The address holds only the errors of a long paste.
const restore = () => show(history.state?.query ?? new URLSearchParams(location.search).get("q") ?? "");
addEventListener("popstate", restore);
restore();
