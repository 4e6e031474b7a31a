// The senses that the reader has given to uses. The browser keeps them until they are cleared.
//
// Each mark is an item of its own, so that two tabs cannot overwrite each other's. It has the stamp
// of its use (see store/history.py), by which any later report of the run knows what it meant.
"use strict";

const marksBar = document.getElementById("marks");
const STORED_AS = `dwsi_ppl marks ${marksBar.dataset.run}`;
const SEED_COLUMNS = ["target", "id", "sense", "confirmed", "was", "left", "word", "right", "dwsi_stamp"];
const markings = new Map(charts.map((data) => [data.name, data.marking])); // See reader.py.
const marks = new Map();
const unstored = new Map(); // A private window or a full store refuses marks. They last as long as the page.

const stampPart = (mark, number) => mark.dwsi_stamp?.split("-")[number].slice(1);
const itemName = (mark) => `${STORED_AS} ${JSON.stringify([mark.target, stampPart(mark, 0) ?? { id: mark.id }])}`;
const unstamped = (use) => ({ ...use, dwsi_stamp: undefined });
const markOf = (use) => marks.get(itemName(use)) ?? marks.get(itemName(unstamped(use)));

// Returns whether the browser allowed it.
function withStorage(use) {
  try {
    use(localStorage);
    return true;
  } catch {
    return false;
  }
}

// Today's id of a mark's sense, or else its new name. It is null if that sense has no heir.
function senseToday(mark) {
  const { heirs, names } = markings.get(mark.target);
  if (/^\d+$/.test(mark.sense)) return mark.dwsi_stamp ? (heirs[stampPart(mark, 1)]?.[mark.sense] ?? null) : +mark.sense;
  const name = mark.sense.normalize().toUpperCase().replace(/\s+/g, " ");
  return names.find(([known]) => known === name)?.[1] ?? mark.sense;
}

const isApplied = (mark) => markings.get(mark.target).labels[stampPart(mark, 0)] === senseToday(mark);
const waitingMarks = () => [...marks.values()].filter((mark) => !isApplied(mark));
const marksOfTarget = (target) => [...marks.values()].filter((mark) => mark.target === target);

function readMarks() {
  const items = new Map();
  withStorage((store) => {
    for (const name of Object.keys(store).sort()) {
      if (name.startsWith(`${STORED_AS} `)) items.set(name, JSON.parse(store.getItem(name)));
    }
  });
  marks.clear();
  for (const [name, mark] of [...items, ...unstored]) if (markings.get(mark.target)) marks.set(name, mark);
}

function showMarks() {
  readMarks();
  const applied = marks.size - waitingMarks().length;
  const lost = waitingMarks().filter((mark) => senseToday(mark) === null).length;
  marksBar.hidden = !marks.size;
  marksBar.querySelector("output").value = [
    `${marks.size} ${marks.size === 1 ? "use" : "uses"} marked`,
    applied && `${applied} applied`,
    lost && `${lost} to mark again`,
    unstored.size && "which this browser cannot keep: download them before you leave",
  ].filter(Boolean).join(", ");
  for (const part of marksBar.querySelectorAll("#download-marks, span")) part.hidden = applied === marks.size;
  for (const select of document.querySelectorAll(".use select")) select.dispatchEvent(new Event("refill"));
}

function forget(name) {
  unstored.delete(name);
  withStorage((store) => store.removeItem(name));
}

// A mark without a sense takes the use's mark away.
function setMark(mark) {
  for (const each of [mark, unstamped(mark)]) forget(itemName(each));
  if (mark.sense && !withStorage((store) => store.setItem(itemName(mark), JSON.stringify(mark)))) {
    unstored.set(itemName(mark), mark);
  }
  showMarks();
}

document.getElementById("download-marks").addEventListener("click", () => {
  readMarks();
  const rows = waitingMarks().map((mark) => SEED_COLUMNS.map((column) => ({ ...mark, confirmed: "x" })[column]));
  downloadTable("seeds.tsv", [SEED_COLUMNS, ...rows], "\t");
});
document.getElementById("clear-marks").addEventListener("click", () => {
  if (!confirm("Clear all your marks? A file that you downloaded is kept, as are labels that were applied.")) return;
  for (const name of marks.keys()) forget(name);
  showMarks();
});
addEventListener("storage", showMarks);

// The reports of version 0.2.0 kept all their marks in one item, without stamps.
withStorage((store) => {
  for (const [, mark] of JSON.parse(store.getItem(STORED_AS)) ?? []) store.setItem(itemName(mark), JSON.stringify(mark));
  store.removeItem(STORED_AS);
});
showMarks();
