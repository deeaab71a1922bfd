// Keeps a reviewer's verdicts, and saves them as overrules.toml.
"use strict";

const form = document.querySelector("form");
const sections = [...form.querySelectorAll("[data-item]")];
const earlier = JSON.parse(form.dataset.overrules);
const prefix = `reams review ${form.dataset.run} `;
const NO_VERDICT = { verdict: "", reason: "" };
const reasonBox = (section) => section.querySelector("[type=text]");
const inFile = (item) => JSON.stringify(earlier[item] ?? null);

// What has been entered for this run, by item, on any of its pages and in any tab.
const drafts = {};

// Some browsers give a local file no storage. The page works without it.
function stored(use) {
  try { use(localStorage); } catch {}
}

// A draft lapses once the file has another verdict for its item than it had then.
function current() {
  stored((storage) => {
    for (const key of Object.keys(storage).filter((key) => key.startsWith(prefix))) {
      drafts[key.slice(prefix.length)] = JSON.parse(storage.getItem(key));
    }
  });
  const fresh = Object.entries(drafts).filter(([item, { base }]) => base === inFile(item));
  return { ...earlier, ...Object.fromEntries(fresh) };
}

function show() {
  const lines = current();
  for (const section of sections) {
    const { verdict, reason } = lines[section.dataset.item] ?? NO_VERDICT;
    const box = reasonBox(section);
    for (const radio of section.querySelectorAll("[type=radio]")) radio.checked = radio.value === verdict;
    if (box.value !== reason) box.value = reason;
    box.setCustomValidity(reason.trim() && !verdict ? "Choose a verdict for this reason, or clear it." : "");
  }
  const done = sections.filter((section) => lines[section.dataset.item]?.verdict).length;
  document.getElementById("count").textContent = `${done} of ${sections.length} outputs have a verdict.`;
}

function keep(event) {
  const section = event.target.closest("[data-item]");
  const { item } = section.dataset;
  const verdict = section.querySelector(":checked")?.value ?? "";
  drafts[item] = { verdict, reason: reasonBox(section).value, base: inFile(item) };
  stored((storage) => storage.setItem(`${prefix}${item}`, JSON.stringify(drafts[item])));
  show();
}

// A JSON string is a TOML string too, but for the delete character and half of a surrogate pair.
const quoted = (text) => JSON.stringify(text.replace(/\p{Surrogate}/gu, "\ufffd")).replaceAll("\x7f", "\\u007f");

function save() {
  if (!form.reportValidity()) return;
  const tables = Object.entries(current()).filter(([, line]) => line.verdict).map(([item, { verdict, reason }]) =>
    `\n[[overrule]]\nitem = ${quoted(item)}\nverdict = ${quoted(verdict)}\nreason = ${quoted(reason)}\n`);
  const href = URL.createObjectURL(new Blob(["format = 1\n", ...tables], { type: "application/toml" }));
  Object.assign(document.createElement("a"), { href, download: "overrules.toml" }).click();
}

show();
form.addEventListener("input", keep);
window.addEventListener("storage", show);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("save").addEventListener("click", save);
