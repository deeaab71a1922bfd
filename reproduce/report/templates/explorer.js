// The problem explorer. Text is set as text. The only markup comes from mathematics.py, sanitised.
"use strict";

const PAGE = 40;
const byId = (id) => document.getElementById(id);
const words = (name) => name.replaceAll("_", " ");
const distinct = (values) => [...new Set(values)];
let problems = [], texts = [], matching = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function written(html) {
  const node = element("div", "written");
  node.innerHTML = html;
  return node;
}

// A large run has too many attempts to build at once, so each is built when it is opened.
function folded(className, summary, build, open = false) {
  const node = element("details", className, element("summary", "", ...summary));
  const fill = () => node.children.length === 1 && node.append(...build());
  node.addEventListener("toggle", fill);
  if (open) { node.open = true; fill(); }
  return node;
}

const badge = (verdict, label = "") => element("span", `badge ${verdict}`, label + words(verdict));
const titled = (title, ...nodes) => [element("h4", "", title), ...nodes];

function showCall(call) {
  const cut = call.finish === "stop" ? "" : `, cut short by ${call.finish}`;
  const about = `${call.role} model, ${texts[call.model]}; reply of ${call.tokens} tokens${cut}`;
  const exchange = () => [
    element("pre", "wrapped", texts[call.prompt]),
    ...titled("Reply", element("pre", "wrapped", texts[call.reply])),
  ];
  const prose = call.prose ? titled(call.role === "reason" ? "Reasoning" : "Reply", written(texts[call.prose])) : [];
  return [folded("prompt", [`Prompt (${about})`], exchange), ...prose];
}

function showAttempt(attempt, end) {
  const ran = attempt.program !== null;
  const title = `Attempt ${attempt.number}${attempt.number === end.chosen ? ", the outcome" : ""} `;
  const judged = [
    texts[attempt.reason],
    attempt.final && `Taken as the answer: ${texts[attempt.final]}`,
    attempt.literal && "The program only prints a literal.",
    attempt.stated && "The reasoning already stated the right answer.",
    attempt.overruled && `A reviewer overruled the judge's “${words(attempt.overruled.judge)}”. ${attempt.overruled.reason}`,
  ];
  const plot = (text) => text
    ? Object.assign(element("img", "plot"), { src: texts[text], alt: "The program's plot" })
    : element("p", "muted", "No picture was kept.");
  return element(
    "div", "attempt",
    element("p", "", element("strong", "", title), badge(attempt.verdict), element("small", "muted", ` item ${attempt.item}`)),
    ...attempt.calls.flatMap(showCall),
    ...(ran ? titled("Program", element("pre", "program", texts[attempt.program])) : []),
    ...(ran ? titled(`Output (${words(attempt.status ?? "not run")})`, element("pre", "output", texts[attempt.output] || "(nothing)")) : []),
    ...(attempt.stderr ? titled("Errors", element("pre", "", texts[attempt.stderr])) : []),
    ...(attempt.plots.length ? titled("Plot", ...attempt.plots.map(plot)) : []),
    ...titled("Judge", ...judged.filter(Boolean).map((line) => element("div", "", line))),
  );
}

function showProblem(problem, open = false) {
  const chosen = [byId("method").value, byId("rival").value];
  const picked = problem.ends.filter((end) => chosen.includes(end.method));
  const solved = problem.ends.filter((end) => end.verdict === "correct").length;
  const summary = [
    element("span", "strong", problem.id),
    element("span", "muted", problem.category),
    ...picked.map((end) => badge(end.verdict, `${end.method}: `)),
    ...(picked.length ? [] : [element("span", "muted", `correct in ${solved} of ${problem.ends.length}`)]),
    element("span", "excerpt", problem.question.slice(0, 200)),
  ];
  const showEnd = (end) => folded(
    "end",
    [element("span", "strong", end.method), badge(end.verdict), element("span", "muted", end.gated ? "answer-gated" : "")],
    () => end.attempts.map((attempt) => showAttempt(attempt, end)),
    picked.includes(end),
  );
  const tags = Object.entries(problem.tags).filter(([name]) => name !== "codex_code");
  return folded("problem", summary, () => [
    written(problem.html),
    ...titled("Answer key", element("pre", "wrapped", problem.answer)),
    element("p", "note", tags.map(([name, value]) => `${words(name)}: ${value}`).join("; ")),
    ...distinct([...picked, ...problem.ends]).map(showEnd),
  ], open);
}

function matches(problem) {
  const [category, method, verdict, rival] = ["category", "method", "verdict", "rival"].map((id) => byId(id).value);
  const search = byId("search").value.trim().toLowerCase();
  const ends = problem.ends.filter((end) => !method || end.method === method);
  const other = problem.ends.find((end) => end.method === rival);
  const differs = (end) => other && (end.verdict === "correct") !== (other.verdict === "correct");
  return problem.set === byId("set").value
    && (!category || problem.category === category)
    && (!search || `${problem.id} ${problem.question}`.toLowerCase().includes(search))
    && ends.some((end) => (!verdict || end.verdict === verdict) && (!rival || differs(end)));
}

function showMore() {
  const shown = byId("problems").children.length;
  byId("problems").append(...matching.slice(shown, shown + PAGE).map((p) => showProblem(p, matching.length === 1)));
  byId("more").hidden = shown + PAGE >= matching.length;
}

function update() {
  matching = problems.filter(matches);
  const named = matching.filter((problem) => problem.id === byId("search").value.trim());
  if (named.length) matching = named;
  const all = problems.filter((problem) => problem.set === byId("set").value).length;
  byId("count").textContent = `${matching.length} of ${all} problems`;
  byId("problems").replaceChildren();
  showMore();
}

function offer(id, values, none, label = String) {
  const options = distinct(values).filter(Boolean).map((value) => new Option(label(value), value));
  byId(id).replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}

function offerSet() {
  const own = problems.filter((problem) => problem.set === byId("set").value);
  const ends = own.flatMap((problem) => problem.ends);
  offer("category", own.map((problem) => problem.category), "any");
  offer("method", ends.map((end) => end.method), "any");
  offer("rival", ends.map((end) => end.method), "(no method)");
  offer("verdict", ends.map((end) => end.verdict).sort(), "any", words);
}

// A table links here as #explorer?set=mathq&method=reams.
function followLink() {
  const [place, query] = location.hash.split("?");
  if (place !== "#explorer" || !query) return;
  const filters = new URLSearchParams(query);
  byId("set").value = filters.get("set");
  offerSet();
  for (const id of ["method", "rival", "search"]) byId(id).value = filters.get(id) ?? "";
  update();
  byId("explorer").scrollIntoView();
}

async function start() {
  const binary = atob(byId("data").textContent);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  ({ problems, texts } = await new Response(stream).json());
  offer("set", problems.map((problem) => problem.set));
  offerSet();
  update();
  byId("set").addEventListener("input", offerSet);
  byId("filters").addEventListener("input", update);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", showMore);
  addEventListener("hashchange", followLink);
  followLink();
}

start().catch((error) => { byId("count").textContent = `The explorer could not start: ${error.message}`; });
