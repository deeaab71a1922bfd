// Keeps a reviewer's verdicts, and saves them as overrules.toml.
"use strict";

const form = document.querySelector("form");
const sections = [...form.querySelectorAll("[data-item]")];
const earlier = JSON.parse(form.dataset.overrules);
const storeKey = `reams review ${form.dataset.run}`;

function entered() {
  return sections
    .map((section) => ({
      item: section.dataset.item,
      verdict: section.querySelector(":checked").value,
      reason: section.querySelector("[type=text]").value,
    }));
}

function fill(lines) {
  for (const { item, verdict, reason } of lines) {
    const section = sections.find((each) => each.dataset.item === item);
    if (!section) continue;
    for (const radio of section.querySelectorAll("[type=radio]")) radio.checked = radio.value === verdict;
    section.querySelector("[type=text]").value = reason;
  }
}

function count() {
  const done = entered().filter((line) => line.verdict).length;
  document.getElementById("count").textContent = `${done} of ${sections.length} outputs have a verdict.`;
}

// A JSON string is a TOML string too, but for the delete character and half of a surrogate pair.
const quoted = (text) => JSON.stringify(text.replace(/\p{Surrogate}/gu, "\ufffd")).replaceAll("\x7f", "\\u007f");

function save(event) {
  event.preventDefault();
  const here = entered();
  const lines = [...earlier.filter(({ item }) => !here.some((line) => line.item === item)), ...here];
  const tables = lines.filter((line) => line.verdict).map(({ item, verdict, reason }) =>
    `\n[[overrule]]\nitem = ${quoted(item)}\nverdict = ${quoted(verdict)}\nreason = ${quoted(reason)}\n`);
  const href = URL.createObjectURL(new Blob(["format = 1\n", ...tables], { type: "application/toml" }));
  Object.assign(document.createElement("a"), { href, download: "overrules.toml" }).click();
}

// Some browsers give a local file no storage. The page works without it.
function stored(use) {
  try { use(localStorage); } catch {}
}

fill(earlier);
stored((storage) => fill(JSON.parse(storage.getItem(storeKey) ?? "[]")));
count();
form.addEventListener("input", () => {
  count();
  stored((storage) => storage.setItem(storeKey, JSON.stringify(entered())));
});
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("save").addEventListener("click", save);
