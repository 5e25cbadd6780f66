// The passage at which a page should open for a query, and the sentence to show of it.
import { sum } from "./query.js";

// What a word counts for in a section's heading, and in the page's opening, against 1 in a section's text.
const IN_HEADING = 2;
const IN_OPENING = 1.5;
// For a query that holds all the words of a heading, as a share of the query.
const WHOLE_HEADING = 0.4;
// The opening answers the question in the title, so a section must beat it by this share of the query.
const MARGIN = 0.15;
// What a section counts for if its heading has none of the query's words but the title's.
const UNHEADED = 0.7;
// A section on an error is seldom what a question asks for.
const ERROR_SECTION = 0.6;

const best = (items, score) =>
  items.map((item) => [score(item), item]).reduce((a, b) => (b[0] > a[0] ? b : a), [-1])[1];
const isError = ({ kind }) => kind === "error" || kind === "wording";

// The first is the opening, which has no heading.
function sectionsOf(passages) {
  const sections = [[]];
  for (const passage of passages.filter((passage) => !isError(passage))) {
    if (passage.kind === "heading") sections.push([]);
    sections.at(-1).push(passage);
  }
  return sections;
}

function sameError(query, passages) {
  // One pair of words, as in "tensor to numpy", is a question and no message.
  const isQuoted = (score) => query.isError || (score > 1.5 && query.pairs.size > 1);
  const same = passages
    .filter(isError)
    .filter(({ same, score }) => (query.isErrorName ? score : same && isQuoted(score)))
    .filter(({ held }) => query.hasName((term) => held.includes(term)) || query.calls(passages));
  return best(same, ({ score, kind }) => score + 0.3 * (kind === "error"));
}

function closestText(query, { titles, description }, sections) {
  const holds = (section, term) => section.some(({ held }) => held.includes(term));
  const [titled, described] = [query.words(titles), query.words(description)];
  // The title's words led to the page, and a word that stands all over it leads nowhere in it.
  const spread = (term) => sections.filter((section) => holds(section, term)).length || 1;
  const tells = (term) => (titled.includes(term) ? 0.1 : 1) / Math.sqrt(spread(term));
  const told = new Map([...query.weights.keys()].map((term) => [term, tells(term)]));
  const share = (counts) => query.share((term) => told.get(term) * counts(term));

  function score(section) {
    if (section === sections[0]) {
      return MARGIN + IN_OPENING * share((term) => described.includes(term) || holds(section, term));
    }
    const [{ held, text }] = section;
    const words = share((term) => (held.includes(term) ? IN_HEADING : holds(section, term)));
    const rarities = (terms) => sum(terms.map(query.rarity));
    const whole = rarities(held.filter((term) => query.weights.has(term))) / (rarities(held) || 1);
    const isNew = held.some((term) => query.weights.has(term) && !titled.includes(term));
    const fits = text.startsWith("`") && !query.isError ? ERROR_SECTION : 1;
    return fits * (isNew ? words + WHOLE_HEADING * whole : UNHEADED * (words + 0.3 * WHOLE_HEADING * whole));
  }

  const section = best(sections, score);
  // Where the heading has the words, the section is best read from its start.
  const own = ({ held }) => share((term) => held.includes(term));
  return best(section, (passage) => own(passage) * (passage === section[0] ? 2 : 1));
}

function excerpt(query, passage, passages) {
  if (passage?.kind === "heading") {
    const next = passages[passages.indexOf(passage) + 1];
    return next?.kind === "text" ? `${passage.text} · ${excerpt(query, next)}` : passage.text;
  }
  if (passage?.kind !== "text") return passage?.text ?? "";
  const sentences = passage.text.split(/(?<=[.?!]) (?=[A-Z`])|(?<=[。？！])/);
  const closest = best(sentences, (sentence) => query.fit(sentence).score);
  // A very short sentence says little without the next one.
  const at = sentences.indexOf(closest);
  return sentences.slice(at, at + (closest.length < 60 ? 2 : 1)).join(/[。？！]$/.test(closest) ? "" : " ");
}

// The same error if the page shows it, or else the closest passage. Each passage comes with its `fit`.
export function place(query, page, passages) {
  const error = sameError(query, passages);
  const passage = error ?? closestText(query, page, sectionsOf(passages));
  const showsError = Boolean(error);
  // The page may open at an error that it raised, and list the very message as another wording.
  const isExact = showsError && passages.some((one) => isError(one) && one.same && one.share > 0.99);
  const shown = excerpt(query, passage, passages);
  // An English query matches a Chinese passage by its English, which must then be shown too.
  const originals = passages.map((one) => ({ ...one, text: one.english ?? one.text }));
  const original = excerpt(query, originals[passages.indexOf(passage)], originals);
  const english = query.fit(original).share > query.fit(shown).share ? original : "";
  return { passage, excerpt: shown, english, showsError, isExact };
}
