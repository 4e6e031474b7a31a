// Saving a chart as a picture with its title and legend, or as its numbers.
"use strict";

const PICTURE = { width: 900, scale: 2 };
const senseName = (sense) => `${sense.id}. ${sense.label}${sense.unstable ? " (unstable)" : ""}`;
const senseKey = (sense) => ({ ...sense, name: senseName(sense) });
const estimate = (series, period) => ["share", "low", "high"].map((part) => series[part][period] / 1000);
const periodsOf = (strokes) => [...new Set(strokes.flatMap(([, periods]) => periods))];

function shareRows({ timeline }, senses) {
  const rows = senses.flatMap((s) =>
    (timeline ? periodsOf(timeline.strokes) : [0]).map((p) => [
      timeline?.labels[p],
      s.id,
      s.label,
      ...estimate(s, p),
      s.counts[p],
      timeline?.uses[p] ?? senses.reduce((sum, each) => sum + each.counts[0], 0),
    ]),
  );
  return [["period", "sense", "label", "share", "low", "high", "sense_uses", "uses"], ...rows];
}

// Each gives a chart's title, the entries of its legend, and its numbers under a header.
const CONTENTS = {
  shares: (data) => ["estimated share of each sense", data.senses.map(senseKey), shareRows(data, data.senses)],
  bars: (data) => CONTENTS.shares(data),

  sense(data, index) {
    const sense = data.senses[index];
    return [`estimated share of sense ${sense.id}`, [senseKey(sense)], shareRows(data, [sense])];
  },

  rates({ timeline, senses, rates }) {
    const rows = senses.flatMap((s, i) =>
      periodsOf(rates.strokes).map((p) => [timeline.labels[p], s.id, s.label, rates.senses[i][p]]),
    );
    return ["uses per million words", senses.map(senseKey), [["period", "sense", "label", "per_million"], ...rows]];
  },

  gold({ timeline, senses, gold: { strokes, labels } }, index) {
    const { name, share, sense } = labels[index];
    const paired = senses.filter((s) => s.id === sense);
    const header = ["period", "label", "label_share", ...paired.flatMap(() => ["sense", "share", "low", "high"])];
    const rows = periodsOf(strokes).map((p) => [
      timeline.labels[p],
      name,
      share[p] / 1000,
      ...paired.flatMap((s) => [s.id, ...estimate(s, p)]),
    ]);
    const key = [{ name, colour: greys.bar, line: "solid" }, ...paired.map(senseKey)];
    return [`share of the label ${name}`, key, [header, ...rows]];
  },

  groups({ timeline, senses, groups }, index) {
    const rows = groups[index].flatMap((group) =>
      periodsOf(group.strokes).map((p) => [timeline.labels[p], senses[index].id, group.name, ...estimate(group, p)]),
    );
    const header = ["period", "sense", "group", "share", "low", "high"];
    return [`estimated share of ${senseName(senses[index])}, by group`, groups[index], [header, ...rows]];
  },
};

async function asSvg(element, data, title, key) {
  const [traces, layout] = plotOf(element, data);
  const entries = key.map(({ name, colour, line }) => ({
    x: [null],
    y: [null],
    mode: "lines",
    name: asTyped(name),
    line: { color: colour, dash: DASHES[line], width: 3 },
  }));
  const height = Math.max(layout.height, 340, 22 * key.length) + 90;
  const figure = {
    data: [...traces.map((trace) => ({ ...trace, showlegend: false })), ...entries],
    layout: {
      ...layout,
      title: { text: asTyped(title), subtitle: { text: asTyped(reportTitle) }, x: 0.07 },
      font: { ...layout.font, family: "Helvetica, Arial, sans-serif" },
      margin: { ...MARGIN, t: 80, b: 38 },
      showlegend: true,
    },
  };
  return Plotly.toImage(figure, { format: "svg", imageDataOnly: true, width: PICTURE.width, height });
}

// Plotly's own PNG goes through an address that the page's policy forbids.
async function asPng(svg) {
  const image = make("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const size = { width: PICTURE.scale * image.width, height: PICTURE.scale * image.height };
  const canvas = make("canvas", size);
  canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function saveChart(element, data, format) {
  const { chart, index } = element.dataset;
  const [subject, key, rows] = CONTENTS[chart](data, index);
  const stem = [data.name.replace(/[^\p{L}\p{M}\p{N}]+/gu, "_").slice(0, 40), chart, ...(index ? [+index + 1] : [])].join("-");
  if (format === "CSV") return downloadTable(`${stem}.csv`, rows, ",");
  const svg = await asSvg(element, data, `“${data.name}”: ${subject}`, key);
  const picture = format === "SVG" ? new Blob([svg], { type: "image/svg+xml" }) : await asPng(svg);
  download(`${stem}.${format.toLowerCase()}`, picture);
}

function offerToSave(element, data) {
  const button = (format) =>
    make("button", { ariaLabel: `Save as ${format}`, onclick: () => saveChart(element, data, format) }, format);
  element.after(make("p", { className: "save" }, "Save as", ...["SVG", "PNG", "CSV"].map(button)));
}
