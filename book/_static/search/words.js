// Splits a query as publishing/words.py splits the book. That module also supplies the tables.
import { segments } from "./segments.js";
import { PorterStemmer } from "./stemmer.js";

export function splitter({ filler, chineseFiller, simplified, synonyms }) {
  const stemmer = new PorterStemmer();
  const stems = new Map(filler.map((word) => [word, ""]));
  const longestFirst = Object.keys(simplified).sort((a, b) => b.length - a.length);
  const traditional = new RegExp(longestFirst.join("|") || "(?!)", "g");
  const otherNames = new RegExp(Object.keys(synonyms).join("|"), "g");
  const joining = new RegExp(chineseFiller, "g");

  function stem(word) {
    if (!stems.has(word)) {
      stems.set(word, /^[\d_xe]*$/.test(word) ? "" : stemmer.stemWord(word.replace(/^_+|_+$/g, "")));
    }
    return stems.get(word) || [];
  }
  const characterPairs = (run) => Array.from(run.slice(1), (_, i) => run.slice(i, i + 2));

  const plain = (text) =>
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(traditional, (found) => simplified[found])
      .replace(otherNames, (found) => synonyms[found])
      .replace(joining, " ");

  function split(text) {
    const found = plain(text).match(/[\u4e00-\u9fff]+|\w+/g) ?? [];
    return found.flatMap((word) => (/\w/.test(word) ? stem(word) : characterPairs(word)));
  }

  // The same passages come up in search after search.
  const done = new Map();
  const words = (text) => done.get(text) ?? done.set(text, split(text)).get(text);

  // Many pairs of Chinese characters lie across two words, and mean nothing. These lie in one:
  // in a word that the browser knows, or perhaps in one that it does not, such as 卷积.
  words.chinese = (text) => {
    const parts = segments(plain(text));
    const loose = parts.map((part) => (part.length > 1 ? " " : part)).join("");
    return { known: new Set(parts.flatMap(words)), possible: new Set(words(loose)) };
  };
  return words;
}

export const pairs = (words) => words.slice(1).map((word, i) => `${words[i]} ${word}`);
