// The senses that the reader has given to uses. The browser keeps them until they are cleared.
"use strict";

const marksBar = document.getElementById("marks");
const STORED_AS = `dwsi_ppl marks ${marksBar.dataset.run}`;
const SEED_COLUMNS = ["target", "id", "sense", "was", "left", "word", "right"];
const marks = new Map(storage((store) => JSON.parse(store.getItem(STORED_AS))));
const markKey = (target, id) => JSON.stringify([target, id]);

// A private window may refuse storage, and the marks then last as long as the page.
function storage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function showMarks() {
  storage((store) => store.setItem(STORED_AS, JSON.stringify([...marks])));
  marksBar.hidden = !marks.size;
  marksBar.querySelector("output").value = `${marks.size} ${marks.size === 1 ? "use" : "uses"} marked`;
}

// A seed without a sense takes its mark away.
function setMark(seed) {
  if (seed.sense) marks.set(markKey(seed.target, seed.id), seed);
  else marks.delete(markKey(seed.target, seed.id));
  showMarks();
}

const markedSenses = (target) => [...marks.values()].filter((seed) => seed.target === target).map((seed) => seed.sense);

document.getElementById("download-marks").addEventListener("click", () => {
  const rows = [...marks.values()].map((seed) => SEED_COLUMNS.map((column) => seed[column]));
  downloadTable("seeds.tsv", [SEED_COLUMNS, ...rows], "\t");
});
document.getElementById("clear-marks").addEventListener("click", () => {
  if (!confirm("Clear all your marks? A file that you downloaded is kept.")) return;
  marks.clear();
  showMarks();
  for (const select of document.querySelectorAll(".use select")) select.value = "";
});
showMarks();
