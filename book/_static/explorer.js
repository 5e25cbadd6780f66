// The explorer page: keeps the form, the address and the answer in step. Python does the rest.
import { element, prose } from "./elements.js";

const OPENING_CASE = { layer: "torch.nn.MaxPool2d(3, stride=2, padding=1)", to: "mindspore", same: "1" };
// Hosts refuse a long query, but never see what follows the #.
const LONGEST_QUERY = 2000;

const find = (selector) => document.querySelector(`#explorer ${selector}`);
const form = find("#case");
const settings = find("#settings");
const fields = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

function tell(text, failed = false) {
  find("#status").replaceChildren(...prose(text));
  find("#status").classList.toggle("failed", failed);
}

function fill(target, values) {
  for (const control of target.elements) {
    const value = values[control.name] ?? "";
    if (control.type === "checkbox") control.checked = value === control.value;
    else control.value = value;
    if (control.selectedIndex === -1) control.selectedIndex = 0;
  }
}

function address(values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return location.pathname + (query.length > LONGEST_QUERY ? "#" : "?") + query;
}

// Python says which controls the layer has. A hidden one keeps its value, for when it comes back.
function showControls(controls) {
  find("#builder").hidden = !controls;
  for (const control of controls ? settings.elements : []) {
    const value = controls.values[control.name];
    control.closest("label").hidden = value === undefined;
    if (value === undefined) continue;
    for (const option of control.options ?? []) {
      option.hidden = option.disabled = !controls.options[control.name].includes(option.value);
    }
    if (control.options) control.value = value;
    else if (control !== document.activeElement) {
      control.type = /^\d*$/.test(value) ? "number" : "text";
      control.value = value;
    }
  }
}

function command({ layer = "", to, from, shape }) {
  const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
  const options = [`--to ${to}`, from && `--from ${from}`, shape && `--shape=${quoted(shape)}`];
  // After `--`, a layer that starts with a dash cannot be taken for an option.
  const words = layer.startsWith("-") ? [...options, "--", quoted(layer)] : [quoted(layer), ...options];
  return ["tensor-recipes translate", ...words.filter(Boolean)].join(" ");
}

function table(label, rows, cell) {
  const body = rows.map((row) => element("tr", {}, ...row.map(cell)));
  const grid = element("table", {}, element("caption", {}, label), element("tbody", {}, ...body));
  return element("div", { className: "scrolls", tabIndex: 0 }, grid);
}

function inputCell({ text, kind }) {
  const titles = { padding: say("padding"), beyond: say("beyond the padding") };
  return element("td", { className: kind, title: titles[kind] ?? "" }, text);
}

function outputCell({ text, place, reads, differs }) {
  const button = element("button", { type: "button" }, differs ? `${text} ≠` : text);
  Object.assign(button.dataset, { place, reads });
  return element("td", { className: differs ? "differs" : "" }, button);
}

function side({ title, call, remark, input, output }, index) {
  return element(
    "section",
    {},
    element("h2", {}, title),
    element("p", { className: "call" }, index ? element("code", {}, call ?? "") : say("Your layer")),
    ...(remark ? [element("p", {}, ...prose(remark))] : []),
    ...(input ? [table(say("Input"), input, inputCell), table(say("Output"), output, outputCell)] : []),
  );
}

function choose(place) {
  for (const section of find("#sides").children) {
    const buttons = [...section.querySelectorAll("button")];
    const chosen = buttons.find((button) => button.dataset.place === place);
    for (const button of buttons) button.ariaPressed = button === chosen;
    const reads = chosen?.dataset.reads.split(",") ?? [];
    const cells = section.querySelector("table")?.querySelectorAll("td") ?? [];
    cells.forEach((cell, n) => cell.classList.toggle("read", reads.includes(String(n))));
  }
}

function note(text) {
  const [, words, recipe] = text.match(/^(.*?)(?: See ([a-z-]+\/[a-z0-9-]+)\.)?$/s);
  const link = recipe ? [" ", element("a", { href: `../notebooks/${recipe}.html` }, say("See why."))] : [];
  return element("li", {}, ...prose(words), ...link);
}

function notes({ shape, notes = [] }) {
  return [...(shape ? [say("Its output has the shape `{shape}`.", { shape })] : []), ...notes].map(note);
}

function choice({ label, fields: chosen }) {
  const onclick = () => {
    fill(form, { ...fields(), ...chosen });
    update();
  };
  return element("button", { type: "button", onclick }, label);
}

function codeBox(code, id) {
  const button = find("#code .copybtn").cloneNode(true);
  button.dataset.clipboardTarget = `#${id}`;
  return element("div", { className: "highlight" }, element("pre", { id, tabIndex: 0 }, code), button);
}

function layerRow(row, index) {
  const { to, same } = fields();
  const alone = element("a", { href: address({ ...row.fields, to, same }) }, say("Open it alone."));
  const differs = row.kind === "differs" || row.kind === "training";
  return element(
    "li",
    { className: row.kind },
    element("p", {}, element("b", {}, row.names.join(", ")), " ", element("code", {}, row.call)),
    ...(row.port ? [element("p", {}, say("By name:"), " ", element("code", {}, row.port))] : []),
    element("p", {}, ...prose(row.verdict), " ", alone),
    differs ? element("ul", {}, ...notes(row)) : "",
    differs && row.code ? codeBox(row.code, `layer-${index}`) : "",
  );
}

function show(answer) {
  changes = {};
  if (answer.fields) {
    fill(form, { ...fields(), ...answer.fields });
    record();
  }
  showControls(answer.controls);
  tell(answer.error ?? answer.verdict, Boolean(answer.error));
  find("#choices").replaceChildren(...(answer.choices ?? []).map(choice));
  find("#caption").replaceChildren(...prose(answer.caption ?? ""));
  find("#layers").replaceChildren(...(answer.layers ?? []).map(layerRow));
  find("#answer").hidden = !answer.code;
  find("#by-command").hidden = !answer.code;
  form.size.placeholder = answer.size ?? "";
  if (!answer.code) return;
  find("#sides").replaceChildren(...answer.sides.map(side));
  find("#key").hidden = !answer.sides.length;
  find("#code pre").textContent = answer.code;
  find("#notes").replaceChildren(...notes(answer));
  choose((find(".differs button") ?? find("#sides button"))?.dataset.place);
}

async function startPython() {
  const manifest = new URL("runtime/manifest.json", import.meta.url);
  const { bytes } = await (await fetch(manifest)).json();
  if (!bytes) return tell(say("This copy of the site was built without Python. Run the command below."));

  const bar = Object.assign(find("progress"), { hidden: false, max: bytes, value: 0 });
  tell(say("Loading Python, {size} MB…", { size: Math.round(bytes / 1e6) }));
  const worker = new Worker(new URL("explorer-worker.js", import.meta.url), { type: "module" });
  let waiting = 0;
  worker.onerror = () => fail(say("its script did not load"));
  worker.onmessage = ({ data }) => {
    if (data.loaded) {
      if (bar.hidden) return; // It has failed, and a download goes on.
      bar.value = data.loaded;
      if (data.loaded >= bytes) tell(say("Starting Python…"));
      return;
    }
    if (--waiting) return; // The form has changed again.
    bar.hidden = true;
    find("#status").ariaBusy = false;
    data.failure ? fail(data.failure) : show(data.answer);
    if (place) scrollTo(0, place);
    place = 0;
  };
  return () => {
    waiting += 1;
    find("#status").ariaBusy = true;
    worker.postMessage({ ...fields(), changes, words: globalThis.chineseWords });
  };
}

function fail(reason) {
  show({ error: "" });
  find("progress").hidden = true;
  find("#by-command").hidden = false;
  tell(say("The explorer could not run ({reason}). Reload the page, or run the command below.", { reason }), true);
}

let ask;
// After Back, the page is too short for the browser to find the reader's place until Python answers.
let place = history.state?.place;
let changes = {}; // Those of the controls that the layer's text does not have yet.

function record() {
  history.replaceState(null, "", address(fields()));
  find("#command pre").textContent = command(fields());
  form.layer.rows = Math.min(Math.max(form.layer.value.split("\n").length, 2), 10);
}

function update() {
  record();
  ask?.();
}

function openAddress() {
  const query = location.hash.includes("layer=") ? location.hash.slice(1) : location.search;
  const given = Object.fromEntries(new URLSearchParams(query));
  fill(form, given.layer ? { to: OPENING_CASE.to, ...given } : { ...OPENING_CASE, ...given });
  update();
}

if (globalThis.chineseWords) {
  const remark = say("The translator's notes and error messages stay in English.");
  find("#by-command").before(element("p", { id: "in-english" }, remark));
}
find("#builder").open = matchMedia("(min-width: 768px)").matches;
form.addEventListener("input", ({ target }) => {
  changes = {};
  if (target === form.shape) form.size.value = ""; // The drawing follows the new shape.
  update();
});
settings.addEventListener("input", ({ target }) => {
  if (!target.value.trim()) return;
  changes[target.name] = target.value;
  if (target === settings.mode && settings.padding.value) changes.padding = settings.padding.value;
  update();
});
settings.addEventListener("focusout", ({ target }) => target.value.trim() || update());
find("#sides").addEventListener("click", ({ target }) => target.dataset.place && choose(target.dataset.place));
addEventListener("click", ({ target }) => target.closest("a") && history.replaceState({ place: scrollY }, ""));
addEventListener("hashchange", () => location.hash.includes("layer=") && openAddress());
openAddress();
ask = await startPython().catch((error) => fail(error.message));
ask?.();
