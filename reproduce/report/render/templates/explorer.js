// The problem explorer. Text is set as text. The only markup comes from mathematics.py, sanitised.
// The address holds the whole view, as in #explorer?set=mathq&method=reams&open=18.01_Question_01.
"use strict";

const PAGE = 40;
const FILTERS = ["set", "category", "method", "verdict", "rival", "only", "plot", "search"];
const LABELS = { manual: "manual, not counted", disputed: "disputed (lenient only)" };
const FAULTS = {
  wrong: "The published answer is wrong, and the key corrects it.",
  incomplete: "The published answer is incomplete, and the key completes it.",
  corrupted: "The published answer is garbled, and the key restores it.",
  question_flawed: "The published question is flawed. docs/answer-key.md says how the key treats it.",
};
const TAGS = {
  codex_label: (how) => how === "manual" ? "A person wrote or fixed the published program." : `Codex wrote the published program ${how}.`,
  codex_input_edited: (edited) => `Codex's prompt was ${edited ? "an edited" : "the original"} question.`,
  published_answer: (answer) => `The published answer is “${answer}”.`,
  fault: (fault) => FAULTS[fault] ?? `The published answer is faulty. ${fault}`,
  duplicate_of: (id) => `This problem repeats ${id}.`,
  operations: (count) => `Arithmetic operations in the published solution: ${count}.`,
  template: (name) => `It was generated from the template “${name}”.`,
};
const byId = (id) => document.getElementById(id);
const words = (name) => LABELS[name] ?? name.replaceAll("_", " ");
const distinct = (values) => [...new Set(values)];
let problems = [], texts = [], matching = [], view = new URLSearchParams(), drawn = null;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function written(html, tag, className = "") {
  const node = element(tag, `written ${className}`);
  node.innerHTML = html;
  return node;
}

// The browser would restore the reader's place before the explorer is drawn, so the history holds it.
function keepPlace() {
  if (location.hash === drawn) history.replaceState({ top: scrollY }, "");
}

function remember(how) {
  keepPlace();
  drawn = `#explorer?${view}`;
  if (drawn !== location.hash) history[how](history.state, "", drawn);
}

// A large run has too many attempts to build at once, so each is built when it is opened.
function folded(className, key, summary, build, usually = false) {
  const node = element("details", className, element("summary", "", ...summary));
  const list = usually ? "closed" : "open";
  const isListed = () => view.getAll(list).includes(key);
  const fill = () => node.open && node.children.length === 1 && node.append(...build());
  node.dataset.key = key;
  node.open = usually !== isListed();
  fill();
  node.addEventListener("toggle", () => {
    fill();
    if (!node.isConnected || node.open === (usually !== isListed())) return;
    const others = view.getAll(list).filter((other) => other !== key);
    view.delete(list);
    for (const each of node.open === usually ? others : [...others, key]) view.append(list, each);
    remember("replaceState");
  });
  return node;
}

const badge = (verdict, label = "") => element("span", `badge ${verdict}`, label + words(verdict));
const titled = (title, ...nodes) => [element("h4", "", title), ...nodes];

function showCall(call, key) {
  const cut = call.finish === "stop" ? "" : `, cut short by ${call.finish}`;
  const about = `${call.role} model, ${texts[call.model]}; reply of ${call.tokens} tokens${cut}`;
  const exchange = () => [
    element("pre", "", texts[call.prompt]),
    ...titled("Reply", element("pre", "", texts[call.reply])),
  ];
  const prose = call.prose ? titled(call.role === "reason" ? "Reasoning" : "Reply", written(texts[call.prose], "div", "markdown")) : [];
  return [folded("prompt", key, [`Prompt (${about})`], exchange), ...prose];
}

function showAttempt(attempt, end, key) {
  const ran = attempt.program !== null;
  const title = `Attempt ${attempt.number}${attempt.number === end.chosen ? ", the one that counts" : ""} `;
  const judged = [
    texts[attempt.reason],
    attempt.final && `Taken as the answer: ${texts[attempt.final]}`,
    attempt.lenient && `The lenient bound accepts it. ${texts[attempt.lenient]}`,
    attempt.literal && "The program only prints a literal.",
    attempt.stated && "The reasoning already stated the right answer.",
    attempt.samples && `${attempt.samples} of the policy's samples were this program.`,
    end.verdict === "manual" && "mathQ says that a person wrote or fixed this program, so it does not count for Codex.",
    attempt.overruled && `A reviewer overruled the judge's “${words(attempt.overruled.judge)}”. ${attempt.overruled.reason}`,
  ];
  const plot = (text) => text
    ? Object.assign(element("img", "plot"), { src: texts[text], alt: "The program's plot" })
    : element("p", "muted", "This run has no picture of it. ", element("code", "", "reams regrade RUN --out DIR"),
      " draws the plots again, given the run's folder or a reference's name.");
  return element(
    "div", "attempt",
    element("p", "", element("strong", "", title), badge(attempt.verdict), element("small", "muted", ` item ${attempt.item}`)),
    ...attempt.calls.flatMap((call, index) => showCall(call, `${key}/${attempt.number}/${index}`)),
    ...(ran ? titled("Program", element("pre", "program", texts[attempt.program])) : []),
    ...(ran ? titled(`Output (${words(attempt.status ?? "not run")})`, element("pre", "output", texts[attempt.output] || "(nothing)")) : []),
    ...(attempt.stderr ? titled("Errors", element("pre", "", texts[attempt.stderr])) : []),
    ...(attempt.plots.length ? titled("Plot", ...attempt.plots.map(plot)) : []),
    ...titled("Judge", ...judged.filter(Boolean).map((line) => element("div", "", line))),
  );
}

function showProblem(problem) {
  const chosen = [byId("method").value, byId("rival").value];
  const picked = problem.ends.filter((end) => chosen.includes(end.method));
  const solved = problem.ends.filter((end) => end.verdict === "correct").length;
  const badges = (end, label) => [badge(end.verdict, label), ...(end.disputed ? [badge("disputed")] : [])];
  const summary = [
    element("span", "strong", problem.id),
    element("span", "muted", problem.category),
    ...picked.flatMap((end) => badges(end, `${end.method}: `)),
    ...(picked.length ? [] : [element("span", "muted", `correct in ${solved} of ${problem.ends.length}`)]),
    written(problem.html, "span"),
  ];
  const showEnd = (end) => folded(
    "end", `${problem.id}/${end.method}`,
    [element("span", "strong", end.method), ...badges(end), element("span", "muted", end.gated ? "answer-gated" : "")],
    () => end.attempts.map((attempt) => showAttempt(attempt, end, `${problem.id}/${end.method}`)),
    picked.includes(end),
  );
  const own = new URLSearchParams([...settings(FILTERS), ["problem", problem.id]]);
  const tags = Object.entries(problem.tags).map(([name, value]) => TAGS[name]?.(value) ?? `Its ${words(name)} is “${value}”.`);
  return folded("problem", problem.id, summary, () => [
    ...titled("Answer key", element("pre", "", problem.answer)),
    element(
      "p", "note", tags.map((tag) => `${tag} `).join(""),
      Object.assign(element("a", "own-link", "Link to this problem"), { href: `#explorer?${own}` }),
    ),
    ...distinct([...picked, ...problem.ends]).map(showEnd),
  ], matching.length === 1);
}

const settings = (ids) => ids.map((id) => [id, byId(id).value]).filter(([, value]) => value);
const solves = (problem, method) => problem.ends.some((end) => end.method === method && end.verdict === "correct");

function matches(problem) {
  const [set, category, method, verdict, rival, only, plot, typed] = FILTERS.map((id) => byId(id).value);
  const search = typed.trim().toLowerCase(), named = view.get("problem");
  const ends = problem.ends.filter((end) => !method || end.method === method);
  const other = problem.ends.find((end) => end.method === rival);
  const differs = (end) => other && (end.verdict === "correct") !== (other.verdict === "correct");
  const has = (end) => !verdict || end.verdict === verdict || (verdict === "disputed" && end.disputed);
  const draws = (end) => end.attempts.some((attempt) => attempt.plots.length) ? "drawn" : "none";
  if (problem.set !== set) return false;
  if (named) return named === problem.id;
  return (!category || problem.category === category)
    && (!search || `${problem.id} ${problem.question}`.toLowerCase().includes(search))
    && (!only || solves(problem, byId(only).value))
    && ends.some((end) => has(end) && (!plot || draws(end) === plot) && (!rival || differs(end)));
}

function showUpTo(count) {
  const list = byId("problems");
  list.append(...matching.slice(list.children.length, count).map(showProblem));
  byId("more").hidden = count >= matching.length;
}

function offer(id, values, none, label = String) {
  const options = distinct(values).filter(Boolean).map((value) => new Option(label(value), value));
  if (none) options.unshift(new Option(none, ""));
  // A method with no seed means its first. What this run lacks is shown as asked for, and matches nothing.
  const asked = view.get(id) || options[0]?.value;
  const chosen = options.find(({ value }) => value === asked || value.startsWith(`${asked}, seed `))
    ?? new Option(`${asked} (none here)`, asked);
  byId(id).replaceChildren(...distinct([...options, chosen]));
  chosen.selected = true;
}

function draw() {
  offer("set", problems.map((problem) => problem.set));
  const own = problems.filter((problem) => problem.set === byId("set").value);
  const ends = own.flatMap((problem) => problem.ends);
  offer("category", own.map((problem) => problem.category), "any");
  offer("method", ends.map((end) => end.method), "any");
  offer("rival", ends.map((end) => end.method), "(no method)");
  offer("verdict", ends.flatMap((end) => [end.verdict, end.disputed && "disputed"]).sort(), "any", words);
  offer("plot", ["drawn", "none"], "any");
  const pair = ["method", "rival"], isPair = pair.every((id) => byId(id).value);
  if (!isPair || !pair.includes(view.get("only"))) view.delete("only");
  offer("only", isPair ? pair : [], "either", (id) => byId(id).value);
  byId("only").disabled = !isPair;
  if (byId("search").value !== (view.get("search") ?? "")) byId("search").value = view.get("search") ?? "";

  matching = own.filter(matches);
  const named = matching.filter((problem) => problem.id === byId("search").value.trim());
  if (named.length) matching = named;
  const share = ({ value }) => `${matching.filter((problem) => solves(problem, value)).length} solved only by ${value}`;
  const shares = isPair && !view.has("problem") ? `: ${pair.map(byId).map(share).join("; ")}` : "";
  byId("count").textContent = `${matching.length} of ${own.length} problems${shares}`;
  byId("all").hidden = !view.has("problem");
  byId("problems").replaceChildren();
  showUpTo(Number(view.get("shown")) || PAGE);
}

function filterChanged(id) {
  // A search that goes on being typed is one step of the history.
  const isTyping = id === "search" && view.has("search");
  const kept = id === "set" ? ["set", "search"] : FILTERS;
  view = new URLSearchParams(settings(kept));
  remember(isTyping ? "replaceState" : "pushState");
  draw();
}

// Shows the view that the address holds, at the place where the reader left it. On a first visit, that
// is the problem that was opened last, or else the anchor. The keyboard's focus goes there too.
async function follow(left) {
  const [place, query = ""] = location.hash.slice(1).split(/\?(.*)/s);
  if (location.hash !== drawn) {
    drawn = location.hash;
    view = new URLSearchParams(place === "explorer" ? query : "");
    draw();
  }
  const folds = [...document.querySelectorAll("details")];
  const opened = view.getAll("open").flatMap((key) => folds.filter((fold) => fold.dataset.key === key));
  const target = opened.at(-1)?.closest(".problem") ?? (place ? byId(place) : null);
  target?.setAttribute("tabindex", -1);
  target?.focus({ preventScroll: true });
  // A picture has no height until it has loaded.
  await Promise.allSettled([...document.images].filter((image) => !image.complete).map((image) => image.decode()));
  if (left) scrollTo(left);
  else target?.scrollIntoView();
}

async function start() {
  const binary = atob(byId("data").textContent);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  ({ problems, texts } = await new Response(stream).json());
  byId("filters").addEventListener("input", (event) => filterChanged(event.target.id));
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("all").addEventListener("click", () => { filterChanged(""); byId("search").focus(); });
  byId("more").addEventListener("click", () => {
    const shown = byId("problems").children.length;
    view.set("shown", shown + PAGE);
    remember("replaceState");
    showUpTo(shown + PAGE);
    byId("problems").children[shown].firstChild.focus();
  });
  addEventListener("hashchange", () => follow(history.state));
  addEventListener("click", (event) => {
    keepPlace();
    // A link to the present address fires no event of its own.
    if (event.target.closest?.("a")?.hash === location.hash) follow();
  });
  // Browsers limit how often the history may be written.
  let resting;
  addEventListener("scroll", () => {
    clearTimeout(resting);
    resting = setTimeout(keepPlace, 150);
  });
  history.scrollRestoration = "manual";
  await follow(history.state);
}

start().catch((error) => { byId("count").textContent = `The explorer could not start: ${error.message}`; });
