let segmenter;

// A text in parts: its words, Chinese ones by the browser's dictionary, and what stands between them.
export function segments(text) {
  return text.split(/(\w+|[\u4e00-\u9fff]+)/).flatMap((part) => {
    if (!/[\u4e00-\u9fff]/.test(part)) return part || [];
    segmenter ??= new Intl.Segmenter("zh", { granularity: "word" });
    return Array.from(segmenter.segment(part), ({ segment }) => segment);
  });
}
