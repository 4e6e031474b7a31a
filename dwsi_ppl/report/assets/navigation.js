// Showing the overview or one target, as the address says: report.html#word=bank.
"use strict";

const overview = document.getElementById("overview");
const chapter = document.getElementById("chapter");
const templates = [...document.querySelectorAll("template[data-target]")];
const reportTitle = document.title;
let overviewScroll = 0;

function openChapter(index) {
  chapter.append(templates[index].content.cloneNode(true));
  for (const element of chapter.querySelectorAll("[data-chart]")) drawChart(element, charts[index]);
  for (const button of chapter.querySelectorAll("[data-sense]")) {
    const section = document.getElementById(`sense-${button.dataset.sense}`);
    button.addEventListener("click", () => section.scrollIntoView());
  }
  const heading = chapter.querySelector("h1");
  document.title = `${heading.textContent} · ${reportTitle}`;
  heading.focus();
}

function navigate() {
  const index = templates.findIndex((each) => location.hash === `#word=${each.dataset.target}`);
  if (!overview.hidden) overviewScroll = scrollY;
  for (const element of chapter.querySelectorAll("[data-chart]")) Plotly.purge(element);
  chapter.replaceChildren();
  document.title = reportTitle;
  chapter.hidden = index < 0;
  overview.hidden = !chapter.hidden;
  if (index >= 0) openChapter(index);
  scrollTo(0, chapter.hidden ? overviewScroll : 0);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
navigate();
