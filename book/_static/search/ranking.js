// MiniSearch ranks the pages and mends slips, from the terms that publishing/search.py counted.
import MiniSearch from "../minisearch/index.js";

const BOOST = { title: 2, keywords: 2.5, summary: 1, errors: 1, pairs: 1, text: 1 };
const BM25 = { k: 1.2, b: 0.4, d: 0.2 };
// A reader who names no framework most often means PyTorch.
const FRAMEWORK = /mindspor|megengin|kera|tensorflow|tvm/;
const OTHER_FRAMEWORK = 0.7;

export function ranking({ names, fields, lengths, postings: listed }) {
  const postings = new Map(listed);
  const mean = (_, field) => lengths.reduce((sum, page) => sum + page[field], 0) / names.length;
  // What MiniSearch's `toJSON` would give, without the terms.
  const empty = {
    serializationVersion: 2,
    documentCount: names.length,
    documentIds: { ...names },
    fieldIds: Object.fromEntries(fields.map((field, number) => [field, number])),
    fieldLength: { ...lengths },
    averageFieldLength: fields.map(mean),
    storedFields: {},
  };

  function byField(term) {
    const [numbers, found] = [postings.get(term) ?? [], {}];
    for (let i = 0; i < numbers.length; i += 3) (found[numbers[i + 1]] ??= {})[numbers[i]] = numbers[i + 2];
    return found;
  }

  // Loading all terms would take much longer than the search, so each query loads its own.
  const indexOf = (terms) =>
    MiniSearch.loadJS(
      { ...empty, index: terms.map((term) => [term, byField(term)]) },
      { fields, searchOptions: { boost: BOOST, bm25: BM25, tokenize: (term) => [term] } },
    );

  const pagesWith = (term) => new Set(postings.get(term)?.filter((_, i) => i % 3 === 0)).size;

  return {
    has: (term) => postings.has(term),
    rarity: (term) => Math.log(1 + names.length / (pagesWith(term) + 1)),

    rank(terms) {
      const named = terms.some((term) => FRAMEWORK.test(term) || /^(?:ms|tf|mge)$/.test(term));
      const boostDocument = (name) => (!named && FRAMEWORK.test(name) ? OTHER_FRAMEWORK : 1);
      return indexOf(terms).search({ queries: terms }, { boostDocument });
    },

    // The book's own word for one that it does not have: with a slip mended, or finished.
    mend(word, isLast) {
      if (postings.has(word) || !/^\w{4,40}$/.test(word)) return word;
      const swapped = (next, i) => word.slice(0, i) + next + word[i] + word.slice(i + 2);
      const swaps = Array.from(word.slice(1), swapped);
      const alike = [...postings.keys()].filter((term) => term[0] === word[0] && !term.includes(" "));
      const index = indexOf([...alike, ...swaps]);
      const attempts = [
        index.search({ queries: swaps }),
        index.search(word, { prefix: isLast || word.length > 5 }),
        // Another letter in a short word most often makes another word, as in "react" and "reach".
        index.search(word, {
          fuzzy: word.length < 5 ? false : 1,
          boostDocument: (_, term) => word.length > 5 || term.length > 5,
        }),
        index.search(word, { fuzzy: word.length < 9 ? false : 2 }),
      ];
      const found = attempts.find((pages) => pages.length)?.flatMap((page) => page.terms) ?? [word];
      return found.reduce((a, b) => (pagesWith(b) > pagesWith(a) ? b : a));
    },
  };
}
