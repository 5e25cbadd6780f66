// Finds the errors in a pasted log. A one-line search box turns the log's line breaks into spaces,
// so nothing here may depend on them.

const LONGEST = 500;
const MOST_ERRORS = 4;
// Colors, and what torchrun and Lightning put before each line.
const NOISE = /\x1b\[[\d;]*m|\[\d[\d;]*m|\[rank\d+\]: ?|\r/g;
const FRAMES = /Traceback \(most recent call last\)|File "[^"\n]+", line \d|Cell In ?\[\d+\]|-+> \d+ /;
// An exception's name, where it is no part of a line of source code or of Jupyter's header.
const NAME =
  /(?<![\w.'"`(])(?<!(?:raise|except|class|import|Caught|from|[,=]) )(?:[a-z_][\w.]{0,80}\.)?((?:[A-Z]\w{0,60})?(?:Error|Exception|Warning)|KeyboardInterrupt|StopIteration)(?::|(?=\s|$)(?!\s+Traceback))/g;
// Where a message is over, at the latest.
const NEXT_PART =
  /(?:Original )?Traceback \(most|File "|During handling of|The above exception|Exception ignored|[-=]{10}|\b[WEI]\d{4} \d\d:|\[[WEI]\d|\[(?:WARNING|ERROR|INFO)\]|\S+\.py:\d+: *$|Arguments received by|\b(?:Epoch \d|wandb:|Process finished)/;
// These only pass on another process's error.
const MESSENGER = /^(?:ChildFailedError|ProcessRaisedException|\w*RemoteTraceback|\w+: Caught \w+ in)/;

// A message goes on in indented lines, and after a line that only announces it.
function messageAtStart(text) {
  const [first, ...rest] = text.split(NEXT_PART, 1)[0].split("\n");
  let message = first;
  for (const line of rest.filter((line) => line.trim())) {
    if (!/^\s/.test(line) && !/(?::|\.call\(\)\.|calling layer .*)\s*$/.test(message)) break;
    message += ` ${line}`;
  }
  return message.replace(/\s+/g, " ").trim();
}

// The messages to search for, the likeliest first. Text that is no log comes back as it is.
export function messages(pasted) {
  const text = pasted.replace(NOISE, "").replace(/(?<=Error|Exception|Warning)：/g, ": ");
  const hasFrames = FRAMES.test(text);
  // Without a colon, "Error" is a plain word, and a name is an exception only after a traceback.
  const names = [...text.matchAll(NAME)].filter(
    ([all, name]) => all.endsWith(":") || (hasFrames && !/^(?:Error|Exception|Warning)$/.test(name)),
  );
  if (!names.length || (names.length === 1 && !hasFrames && text.length <= LONGEST)) {
    const start = hasFrames ? -LONGEST : 0;
    return [text.trim().slice(start).slice(0, LONGEST)];
  }
  const found = names.map(({ 0: all, 1: name, index }, i) => {
    const end = Math.min(names[i + 1]?.index ?? Infinity, index + LONGEST);
    const rest = text.slice(index + all.length, end);
    const before = text.slice(names[i - 1]?.index ?? 0, index);
    return {
      message: all.endsWith(":") ? messageAtStart(`${name}:${rest}`) : name,
      minor: name.endsWith("Warning") || before.includes("Exception ignored"),
    };
  });
  const errors = found.filter(({ message, minor }) => !minor && !MESSENGER.test(message));
  const lastFirst = (errors.length ? errors : found).map(({ message }) => message).reverse();
  return [...new Set(lastFirst)].slice(0, MOST_ERRORS);
}

// The query for an address. Servers refuse a long one, so a long log is cut down to its errors.
export function addressQuery(pasted) {
  if (encodeURIComponent(pasted.toWellFormed()).length <= 4000) return pasted;
  return messages(pasted)
    .reverse()
    .map((message) => (/^\w+$/.test(message) ? `${message}:` : message))
    .join("\n");
}
