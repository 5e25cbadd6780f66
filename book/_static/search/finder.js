// Decides which of the best ranked pages answer a query.
import { messages } from "./logs.js";
import { place } from "./places.js";
import { Query } from "./query.js";
import { ranking } from "./ranking.js";
import { splitter } from "./words.js";

const MOST_RESULTS = 8;
// If none of so many best pages answers a question, the others hold its words by chance.
const LEADING = 3;
// A page answers only if it scores this share of the best page's score.
const CLOSE_TO_BEST = 0.35;

// `load(name)` gives the content of one of the JSON files that publishing/search.py writes.
export async function openFinder(load) {
  const index = await load("index");
  const [book, words] = [ranking(index), splitter(index.language)];

  async function ask(message, pasted) {
    const query = new Query(message, pasted, book, words);
    const ranked = book.rank([...query.weights.keys(), ...query.pairs]).slice(0, MOST_RESULTS);
    const pages = await Promise.all(
      ranked.map(async ({ id: name, score, match: fields }) => {
        const match = new Map(Object.entries(fields));
        const page = await load(name);
        const passages = page.passages.map((one) => ({ ...one, ...query.fit(`${one.text} ${one.english ?? ""}`) }));
        const found = place(query, page, passages);
        const isClose = score >= CLOSE_TO_BEST * ranked[0].score;
        const answers = isClose && (found.showsError || query.isAnsweredBy(match, score, passages));
        return { ...page, ...found, name, answers, lacks: query.lackedBy(match) };
      }),
    );
    // A page that ranks above an answer is one too, unless the question is about one exact error.
    const last = query.isError ? -1 : pages.slice(0, LEADING).findLastIndex((page) => page.answers);
    const isAnswered = query.isError || last >= 0;
    const answers = pages.filter((page, rank) => isAnswered && (page.answers || rank < last));
    // "Long but found Float" is not "Double but found Float": the very message comes first.
    answers.sort((a, b) => b.isExact - a.isExact);
    return {
      message,
      answers,
      weaker: pages.filter((page) => !answers.includes(page)),
      matches: (word) => words(word).some((term) => query.weights.has(term)),
    };
  }

  // Of a log's errors, all that the book shows are answered, since one may have caused the others.
  return async function find(text) {
    const asked = await Promise.all(messages(text).map((message) => ask(message, text)));
    const known = asked.filter(({ answers }) => answers.some((page) => page.showsError));
    return known.length ? known : [asked.find(({ answers }) => answers.length) ?? asked[0]];
  };
}
