// A target's charts, drawn by Plotly from what chart_data.py wrote.
"use strict";

const { charts, greys, mostBands } = JSON.parse(document.getElementById("data").textContent);
const DASHES = { solid: "solid", dashed: "dash", dotted: "dot" };
const MARGIN = { l: 62, r: 16, t: 6, b: 28 };
const SMALL = { height: 180, margin: { ...MARGIN, l: 44 } };
const SHARE_TICKS = { tickvals: [0, 500, 1000], ticktext: ["0%", "50%", "100%"] };

// Plotly reads tags and mathematics in its labels.
const asTyped = (text) => text.replace(/[&<>$]/g, (mark) => `&#${mark.codePointAt(0)};`);
const percent = (thousandths) => `${Math.round(thousandths / 10)}%`;
const shareWithBand = (sense, period) =>
  `${percent(sense.share[period])} (${percent(sense.low[period])}–${percent(sense.high[period])})`;
const axis = (more) => ({
  fixedrange: true,
  zeroline: false,
  gridcolor: "#e4e5e8",
  ticklabelstandoff: 4,
  ...more,
});

function yearAxis(timeline, more) {
  const ticks = { tickvals: timeline.ticks, ticktext: timeline.tickLabels, tickangle: 0 };
  return axis({ range: timeline.limits, showgrid: false, ticks: "outside", ...ticks, ...more });
}

// One trace from several pieces, with a gap after each.
function joined(pieces, style) {
  return {
    x: pieces.flatMap(([x]) => [...x, null]),
    y: pieces.flatMap(([, y]) => [...y, null]),
    mode: "lines",
    hoverinfo: "skip",
    ...style,
  };
}

function curve(strokes, values, { colour, line }, width = 2) {
  const pieces = strokes.map(([x, periods]) => [x, periods.map((period) => values[period])]);
  return joined(pieces, { line: { color: colour, dash: DASHES[line], width } });
}

function band(strokes, sense) {
  const outlines = strokes.map(([x, periods]) => [
    [...x, ...[...x].reverse()],
    [...periods.map((p) => sense.low[p]), ...periods.map((p) => sense.high[p]).reverse()],
  ]);
  return joined(outlines, { fill: "toself", fillcolor: `${sense.colour}2e`, line: { width: 0 } });
}

// Thin periods are shaded, and empty ones hatched.
function shading(timeline) {
  const boxes = (spans) => spans.map(([from, to]) => [[from, from, to, to], [0, 1000, 1000, 0]]);
  const filled = { fill: "toself", line: { width: 0 } };
  const hatching = { shape: "/", size: 6, solidity: 0.15, fgcolor: greys.thin, bgcolor: "white" };
  return [
    joined(boxes(timeline.thinSpans), { ...filled, fillcolor: greys.shade }),
    joined(boxes(timeline.emptySpans), { ...filled, fillpattern: hatching }),
  ];
}

// An onset or a loss, with its interval.
function dateMark([[year, low, high], symbol, colour], height) {
  return {
    x: [year],
    y: [height],
    mode: "markers",
    marker: { symbol, size: 9, color: colour },
    error_x: { array: [high - year], arrayminus: [year - low], color: colour, width: 3 },
    cliponaxis: false,
    hoverinfo: "skip",
  };
}

// The raw share of each period's uses that have a sense.
function dots(timeline, { counts, colour }) {
  return {
    x: timeline.middles,
    y: counts.map((count, p) => (timeline.uses[p] ? (1000 * count) / timeline.uses[p] : null)),
    mode: "markers",
    marker: { size: 4, color: colour, opacity: 0.45 },
    cliponaxis: false,
    hoverinfo: "skip",
  };
}

// An unseen trace that tells of the period under the pointer.
function tooltips(timeline, strokes, height, describe) {
  const drawn = new Set(strokes.flatMap(([, periods]) => periods));
  return {
    x: timeline.middles,
    y: timeline.middles.map(() => height),
    text: timeline.labels.map((label, period) => {
      const uses = timeline.uses[period];
      const title = `<b>${label}</b>: ${uses} ${uses === 1 ? "use" : "uses"}`;
      return [title, ...(drawn.has(period) ? describe(period) : [])].join("<br>");
    }),
    mode: "markers",
    marker: { opacity: 0 },
    hoverinfo: "text",
  };
}

const tooltipLine = (colour, name, value) =>
  `<span style="color:${colour}">●</span> ${asTyped(name)}: ${value}`;
const senseLine = (sense, value) => tooltipLine(sense.colour, `${sense.id}. ${sense.label}`, value);

// Curves, and above them the onsets and losses, `step` apart.
function sharePanel(timeline, senses, step) {
  const { strokes } = timeline;
  const claims = senses.flatMap((s) => [[s.onset, "diamond", s.colour], [s.loss, "x", s.colour]]);
  const marks = claims.filter(([dates]) => dates).map((claim, row) => dateMark(claim, 1000 + step * (row + 1)));
  const describe = (s, p) =>
    `${s.counts[p]} of ${timeline.uses[p]} uses, estimated share ${shareWithBand(s, p)}`;
  const traces = [
    ...shading(timeline),
    ...(senses.length > mostBands ? [] : senses.map((s) => band(strokes, s))),
    ...senses.map((s) => curve(strokes, s.share, s)),
    ...(senses.length > mostBands ? [] : senses.map((s) => dots(timeline, s))),
    ...marks,
    tooltips(timeline, strokes, 500, (p) => senses.map((s) => senseLine(s, describe(s, p)))),
  ];
  return [traces, axis({ range: [-15, 1000 + step * (marks.length + 0.6)], ...SHARE_TICKS })];
}

// Each gives Plotly's traces and layout, for an element with that `data-chart`.
const PLOTS = {
  shares({ timeline, senses }) {
    const [traces, yaxis] = sharePanel(timeline, senses, 45);
    const shades = timeline.uses.map((_, p) => (timeline.thin.includes(p) ? greys.thin : greys.bar));
    const uses = {
      type: "bar",
      x: timeline.middles,
      y: timeline.uses,
      width: timeline.widths.map((width) => 0.85 * width),
      marker: { color: shades },
      hoverinfo: "skip",
      yaxis: "y2",
    };
    const layout = {
      height: 400,
      xaxis: yearAxis(timeline, { anchor: "y2" }),
      yaxis: { ...yaxis, domain: [0.22, 1], title: { text: "Estimated share" } },
      yaxis2: axis({ domain: [0, 0.16], nticks: 3, title: { text: "Uses" } }),
    };
    return [[...traces, uses], layout];
  },

  sense({ timeline, senses }, index) {
    const [traces, yaxis] = sharePanel(timeline, [senses[index]], 100);
    return [traces, { ...SMALL, xaxis: yearAxis(timeline), yaxis }];
  },

  rates({ timeline, senses, rates }) {
    const rate = (i, p) => rates.senses[i][p].toLocaleString("en", { maximumSignificantDigits: 3 });
    const traces = [
      ...senses.map((s, i) => curve(rates.strokes, rates.senses[i], s)),
      tooltips(timeline, rates.strokes, 0, (p) => senses.map((s, i) => senseLine(s, rate(i, p)))),
    ];
    const yaxis = axis({ rangemode: "nonnegative", nticks: 5, title: { text: "Per million" } });
    return [traces, { height: 230, xaxis: yearAxis(timeline), yaxis }];
  },

  gold({ timeline, senses, gold: { strokes, labels } }, index) {
    const { name, share, sense } = labels[index];
    const paired = senses.filter((s) => s.id === sense);
    const describe = (p) => [
      tooltipLine(greys.bar, name, percent(share[p])),
      ...paired.map((s) => senseLine(s, shareWithBand(s, p))),
    ];
    const traces = [
      curve(strokes, share, { colour: greys.bar, line: "solid" }, 1.2),
      ...paired.flatMap((s) => [band(timeline.strokes, s), curve(timeline.strokes, s.share, s)]),
      tooltips(timeline, strokes, 500, describe),
    ];
    const yaxis = axis({ range: [-15, 1030], ...SHARE_TICKS });
    return [traces, { ...SMALL, xaxis: yearAxis(timeline), yaxis }];
  },

  groups({ timeline, groups }, index) {
    const describe = (p) =>
      groups[index]
        .filter((group) => group.strokes.some(([, periods]) => periods.includes(p)))
        .map((group) => tooltipLine(group.colour, group.name, shareWithBand(group, p)));
    const traces = [
      ...groups[index].map((group) => band(group.strokes, group)),
      ...groups[index].map((group) => curve(group.strokes, group.share, group)),
      tooltips(timeline, timeline.strokes, 500, describe),
    ];
    const yaxis = axis({ range: [-15, 1030], ...SHARE_TICKS });
    return [traces, { ...SMALL, xaxis: yearAxis(timeline), yaxis }];
  },

  bars({ senses }) {
    const bars = {
      type: "bar",
      orientation: "h",
      x: senses.map((s) => s.share[0]),
      y: senses.map((s) => `Sense ${s.id} `),
      marker: { color: senses.map((s) => s.colour) },
      error_x: {
        array: senses.map((s) => s.high[0] - s.share[0]),
        arrayminus: senses.map((s) => s.share[0] - s.low[0]),
        color: greys.ink,
        thickness: 1,
      },
      hovertext: senses.map((s) => senseLine(s, shareWithBand(s, 0))),
      hoverinfo: "text",
    };
    const layout = {
      height: 40 + 36 * senses.length,
      hovermode: "y",
      xaxis: axis({ range: [0, 1005], ...SHARE_TICKS }),
      yaxis: axis({ autorange: "reversed", automargin: true }),
    };
    return [[bars], layout];
  },
};

function plotOf(element, data) {
  const [traces, layout] = PLOTS[element.dataset.chart](data, element.dataset.index);
  const common = {
    margin: MARGIN,
    showlegend: false,
    dragmode: false,
    hovermode: "x",
    hoverdistance: -1,
    hoverlabel: { bgcolor: "white", bordercolor: greys.bar, font: { color: greys.ink }, align: "left" },
    font: { family: "system-ui, sans-serif", size: 12, color: greys.ink },
  };
  return [traces, { ...common, ...layout }];
}

function drawChart(element, data) {
  const [traces, layout] = plotOf(element, data);
  element.style.height = `${layout.height}px`;
  Plotly.newPlot(element, traces, layout, { displayModeBar: false, responsive: true });
}
