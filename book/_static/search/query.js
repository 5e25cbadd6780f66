// One message or question, and how well a text or a page matches it.
import { segments } from "./segments.js";
import { pairs } from "./words.js";

// A page answers if it holds this share of a query of so many words, counting rare words most.
const enoughOf = (length) => Math.min(0.22 + 1.2 / length, 0.66);
// A word counts for this much where a page has it only in its running text,
const IN_PASSING = 0.5;
// and for this much if it is only near the word that was typed.
const MENDED = 0.7;
// A word that few pages have, or none, most often names the reader's subject.
const RARE = 2.7;
// A page's strength is its score for each unit of the query's weight. It needs this much,
const WEAKEST = 8;
// and, if it lacks a rare word, this much times the cube of the share of the words that it names.
const STRONG = 3.5;
// In a long question, so many named words are all that it takes.
const MOST_NAMED = 7;
// Or else its title has a word as rare as this, which is this share of the query.
const [OWN_WORD, OWN_SHARE] = [4, 0.35];
// What a pair of Chinese characters counts for. Where in doubt: without it in the book, and with it.
const PAIRS = { known: 0.8, possible: [0.3, 0.7], across: [0, 0.3] };
// Two messages are the same error if they share this much of the shorter one's word pairs.
const SAME_ERROR = 0.5;
const PYTHONS_OWN = /(?:No module named|no attribute|name) '[\w.]+'|'\w+' object is not/;

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

// In a line of code, file names, a model's parts and unknown arguments are the reader's own.
const withoutOwnNames = (code, book, words) =>
  code
    .replace(/(['"]).*?\1|(?<=\w\.)[\w.]+\.(?=\w+\()/g, " ")
    .replace(/(?<=[(,] ?)\w+/g, (name) => (words(name).every(book.has) ? name : ""));

export class Query {
  // `pasted` is all that the reader gave, such as the log round the message.
  constructor(message, pasted, book, words) {
    Object.assign(this, { message, pasted, words, rarity: book.rarity });
    this.isError = /(?:Error|Exception|Warning):/.test(message);
    this.isErrorName = /^\w+(?:Error|Exception|Warning):?$/.test(message);
    const isCode = !this.isError && /\w\.\w+\(\w/.test(message);
    // The book's errors are in English, so Chinese round one only asks for help.
    const asked = this.isError ? message.replace(/[\u4e00-\u9fff]+/g, " ") : message;
    const typed = words(isCode ? withoutOwnNames(message, book, words) : asked);
    // Nobody mistypes a pasted error: its unknown words are the reader's own names.
    const terms = this.isError ? typed : typed.map((word, i) => book.mend(word, i === typed.length - 1));
    this.mended = new Set(terms.filter((term) => !typed.includes(term)));
    const { known, possible } = words.chinese(message);
    this.certainty = (term) => {
      if (/\w/.test(term)) return 1;
      if (known.has(term)) return PAIRS.known;
      return PAIRS[possible.has(term) ? "possible" : "across"][Number(book.has(term))];
    };
    const counted = terms.filter(this.certainty);
    this.weights = new Map(counted.map((term) => [term, book.rarity(term) * this.certainty(term)]));
    this.pairs = new Set(pairs(terms));
    // A short error has no word to spare: "is not callable" is not "is not subscriptable".
    const plain = words(asked.replace(/(['"]).*?\1|\S*[A-Z_.\d(]\S*/g, " "));
    this.required = this.isError && plain.length <= 4 ? plain : [];
    // Python's own errors differ only in what they quote: "No module named 'cv2'".
    this.quoted = this.isError && PYTHONS_OWN.test(message) ? message.match(/(?<=')[\w.]+(?=')/g).map(words) : [];
  }

  share(held) {
    const weighted = [...this.weights].map(([term, weight]) => weight * held(term));
    return sum(weighted) / sum([...this.weights.values()]);
  }

  fit(text) {
    const held = this.words(text);
    const own = new Set(pairs(held));
    const shared = [...own].filter((pair) => this.pairs.has(pair)).length;
    const share = this.share((term) => held.includes(term));
    // Ten pairs are plenty, however many of the reader's own names a long message lists.
    const needed = Math.max(SAME_ERROR * Math.min(own.size, this.pairs.size, 10), Math.min(this.pairs.size, 3), 1);
    const same = shared >= needed && this.required.every((term) => held.includes(term));
    return { held, share, same, score: share + shared / (this.pairs.size || 1) };
  }

  // Whether `holds` is true of the last name that one of Python's own errors quotes, or of a rare one.
  hasName(holds) {
    const tells = (name) => name === this.quoted.at(-1) || name.some((term) => this.rarity(term) > RARE);
    return !this.quoted.length || this.quoted.some((name) => tells(name) && name.every(holds));
  }

  // Whether the log goes through a call that a page explains, such as `torch.load`.
  calls(passages) {
    const quoted = passages.flatMap(({ text }) => text.match(/(?<=`)\w+\.[\w.]+/g) ?? []);
    return quoted.some((call) => this.pasted.includes(`${call}(`));
  }

  // The rare words of a question that a page does not have, as they were typed.
  lackedBy(match) {
    const isLacked = (term) => this.weights.get(term) >= RARE && !match.has(term);
    const typed = this.isError ? [] : [...new Set(segments(this.message))];
    return typed.filter((word) => this.words(word).some(isLacked));
  }

  // `match` gives the fields of a page that hold each term. A page names those outside its running text.
  isAnsweredBy(match, score, passages) {
    const terms = [...this.weights.keys()];
    const isNamed = (term) => match.has(term) && match.get(term).join() !== "text";
    const counts = (term) => (isNamed(term) ? 1 : IN_PASSING * match.has(term)) * (this.mended.has(term) ? MENDED : 1);
    const holdsEnough = this.share(counts) >= enoughOf(terms.length);
    if (this.isError) {
      const holdsRequired = ({ held }) => this.required.every((term) => held.includes(term));
      // Errors share many words, so the same words in another order are most often another error.
      const inOrder = [...this.pairs].filter((pair) => match.has(pair)).length;
      const isSubject = (term) => this.rarity(term) > 1 && match.get(term)?.includes("keywords");
      const isSame = passages.some(holdsRequired) && this.hasName(isSubject);
      return holdsEnough && isSame && inOrder >= Math.min(0.4 * this.pairs.size, 4);
    }
    if (passages.some(({ share }) => share > 0.99)) return true;
    const strength = score / sum([...this.weights.values()]);
    const isLacking = (term) =>
      this.mended.has(term) ? !isNamed(term) : !match.has(term) && this.weights.get(term) >= RARE;
    if (holdsEnough && !terms.some(isLacking) && strength >= WEAKEST) return true;
    const inTitle = (term) => this.weights.get(term) >= OWN_WORD && Boolean(match.get(term)?.includes("title"));
    if (this.share(inTitle) >= OWN_SHARE) return true;
    const counted = terms.filter((term) => this.certainty(term) > 0.5 || isNamed(term));
    const named = sum(counted.filter(isNamed).map(counts)) / Math.min(counted.length, MOST_NAMED);
    return strength * named ** 3 >= STRONG;
  }
}
