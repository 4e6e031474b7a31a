// Searching and sorting the table of targets.
"use strict";

const table = document.getElementById("targets");
const search = document.getElementById("search");
const rows = [...table.tBodies[0].rows];

// Text is compared without case or accents.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const wordsOf = (text) => folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];
const rowWords = rows.map((row) => wordsOf(row.dataset.search));
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;
const isWhole = (word, part) => word === part;
const begins = (word, part) => (UNSPACED.test(part) ? word.includes(part) : word.startsWith(part));

// A row must have every word of the query. If no row does, the words are matched as prefixes.
function filterRows() {
  const query = search.value.trim();
  const parts = wordsOf(query);
  const matching = (test) =>
    rowWords.map((words) => parts.length > 0 && parts.every((part) => words.some((word) => test(word, part))));
  const found = [isWhole, begins].map(matching).find((each) => each.includes(true));
  rows.forEach((row, index) => (row.hidden = Boolean(query) && !found?.[index]));
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("matches").value = query && `${shown} of ${rows.length}`;
}

// Rows without a value come last in either direction.
function sortRows(header) {
  const reversed = { ascending: "descending", descending: "ascending" };
  const direction = reversed[header.getAttribute("aria-sort")] ?? header.dataset.first;
  const sign = direction === "ascending" ? 1 : -1;
  const key = (row) => row.cells[header.cellIndex].dataset.key;
  const compare = "text" in header.dataset ? new Intl.Collator().compare : (a, b) => a - b;
  const sorted = rows.filter(key).sort((a, b) => sign * compare(key(a), key(b)));
  table.tBodies[0].append(...sorted, ...rows.filter((row) => !key(row)));
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction);
}

search.addEventListener("input", filterRows);
for (const header of table.querySelectorAll("[data-first]")) {
  header.addEventListener("click", () => sortRows(header));
}
for (const row of rows) row.addEventListener("click", () => (location.hash = row.querySelector("a").hash));
