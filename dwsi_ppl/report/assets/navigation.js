// Showing the overview or one target, as the address says: report.html#word=bank.
"use strict";

const overview = document.getElementById("overview");
const chapter = document.getElementById("chapter");
const unknown = document.getElementById("unknown");
const templates = [...document.querySelectorAll("template[data-target]")];
const reportTitle = document.title;
let overviewScroll = 0;
let cameFrom = null; // the link that opened the chapter

function openChapter(index) {
  const data = charts[index];
  chapter.append(templates[index].content.cloneNode(true));
  for (const element of chapter.querySelectorAll("[data-chart]")) {
    drawChart(element, data);
    offerToSave(element, data);
  }
  for (const button of chapter.querySelectorAll("[data-sense], [data-opens]")) {
    const section = document.getElementById(`sense-${button.dataset.sense ?? button.dataset.opens}`);
    button.addEventListener("click", () => {
      section.querySelector("h2").focus({ preventScroll: true });
      section.scrollIntoView();
    });
  }
  for (const details of chapter.querySelectorAll(".reader, .candidates")) {
    const open = details.matches(".reader") ? openReader : openCandidates;
    details.addEventListener("toggle", () => open(details, data), { once: true });
  }
  const heading = chapter.querySelector("h1");
  document.title = `${heading.textContent} · ${reportTitle}`;
  heading.focus();
}

// A target is found as it is spelt, or else in any case.
function indexOf(word) {
  const spelt = charts.findIndex(({ name }) => name === word);
  return spelt >= 0 ? spelt : charts.findIndex(({ name }) => folded(name) === folded(word));
}

function navigate() {
  const word = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("word");
  const index = word === null ? -1 : indexOf(word);
  if (!overview.hidden) overviewScroll = scrollY;
  if (index >= 0) cameFrom = document.activeElement.closest("#overview a") ?? rows[index].querySelector("a");
  for (const element of chapter.querySelectorAll("[data-chart]")) Plotly.purge(element);
  chapter.replaceChildren();
  document.title = reportTitle;
  chapter.hidden = index < 0;
  overview.hidden = !chapter.hidden;
  unknown.hidden = word === null || index >= 0;
  unknown.textContent = unknown.hidden ? "" : `This report has no word “${word}”. Its words are listed below.`;
  if (index >= 0) openChapter(index);
  else if (unknown.hidden) cameFrom?.focus({ preventScroll: true });
  scrollTo(0, chapter.hidden && unknown.hidden ? overviewScroll : 0);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
navigate();
