// The small picture in each row of the table: the senses' shares, stacked.
"use strict";

function svgElement(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function sparkline({ senses, timeline }) {
  const [first, last] = timeline?.limits ?? [0, 4]; // without time, one narrow column
  const strokes = timeline?.strokes ?? [[[0, 1], [0, 0]]];
  const picture = svgElement("svg", {
    viewBox: `${first} 0 ${last - first} 1000`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  });
  // Each sense is painted from its own top down to the floor, over the senses above it.
  const tops = senses[0].share.map(() => 0);
  for (const sense of [...senses].reverse()) {
    const outline = ([x, periods]) =>
      `M${x[0]},1000L${x.map((year, i) => `${year},${tops[periods[i]]}`).join(" ")}V1000Z`;
    picture.append(svgElement("path", { d: strokes.map(outline).join(""), fill: sense.colour }));
    sense.share.forEach((share, period) => (tops[period] += share));
  }
  return picture;
}

document.querySelectorAll("td.curve").forEach((cell, index) => {
  if (charts[index].senses.length) cell.append(sparkline(charts[index]));
});
