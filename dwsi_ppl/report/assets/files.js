// Handing the reader a file. Nothing leaves the page.
"use strict";

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function download(name, blob) {
  const link = make("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
function downloadTable(name, rows, separator) {
  const guarded = (text) => text.replace(/^(?='*[=+\-@\t\r])/, "'");
  const quoted = (text) => (/["\n\r]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text);
  const cell = (value) => (typeof value === "string" ? quoted(guarded(value)) : (value ?? ""));
  const lines = rows.map((row) => `${row.map(cell).join(separator)}\n`);
  const mark = lines.some((line) => /\P{ASCII}/u.test(line)) ? "\ufeff" : ""; // for Excel
  download(name, new Blob([mark, ...lines], { type: "text/plain;charset=utf-8" }));
}
