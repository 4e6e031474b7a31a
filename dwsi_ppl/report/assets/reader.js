// Paging through a sense's uses, as reader.py lists them, and marking them.
"use strict";

const PAGE = 25;
const NEW_SENSE = " "; // no name is blank

function senseChooser(data, sense, [id, left, word, right, , , , , , stamp]) {
  const use = { target: data.name, id, was: sense.id, left: left.trim(), word, right: right.trim(), dwsi_stamp: stamp };
  const select = make("select", { ariaLabel: `The sense of use ${id}` });
  const naming = make("input", { ariaLabel: "The new sense’s name", placeholder: "Its name", hidden: true });
  const state = make("small", { className: "mark-state" });

  function fill() {
    const mark = markOf(use);
    const chosen = mark ? senseToday(mark) : "";
    const newNames = new Set(marksOfTarget(data.name).map(senseToday).filter((each) => typeof each === "string"));
    select.replaceChildren(
      new Option("Not marked", ""),
      new Option("Right: it has this sense", sense.id),
      ...data.senses.filter((s) => s !== sense).map((s) => new Option(`${s.id}. ${s.label}`, s.id)),
      ...[...newNames].map((name) => new Option(name, name)),
      new Option("A new sense…", NEW_SENSE),
    );
    select.value = chosen;
    if (chosen === null || select.selectedIndex < 0) {
      select.append(Object.assign(new Option("A sense that is no longer shown", "", true, true), { disabled: true }));
    }
    state.textContent = !mark ? "" : chosen === null ? "Mark it again" : isApplied(mark) ? "Applied" : "";
  }

  select.addEventListener("refill", () => naming.hidden && fill());
  select.addEventListener("change", () => {
    naming.hidden = select.value !== NEW_SENSE;
    if (naming.hidden) setMark({ ...use, sense: select.value });
    else naming.focus();
  });
  naming.addEventListener("change", () => {
    select.focus();
    naming.hidden = true;
    setMark({ ...use, sense: naming.value.trim() });
  });
  fill();
  return make("div", {}, select, naming, state);
}

function useItem(data, sense, use) {
  const [, left, word, right, date, source, probability, , remark] = use;
  const odds = probability >= 0.995 ? "over 99%" : percent(1000 * probability);
  const facts = [date && make("b", {}, date), source, remark === "your label" ? "" : odds, remark && make("em", {}, remark)];
  const cite = make("cite", {}, ...facts.filter(Boolean).flatMap((fact) => [" · ", fact]).slice(1));
  const quote = make("blockquote", {}, make("p", { dir: "auto" }, left, make("mark", {}, word), right), cite);
  return make("li", { className: "use" }, quote, senseChooser(data, sense, use));
}

const listedIn = (details, data) => [data.senses[details.dataset.index], JSON.parse(details.querySelector("script").textContent)];

function openCandidates(details, data) {
  const [sense, uses] = listedIn(details, data);
  details.querySelector("ol").append(...uses.map((use) => useItem(data, sense, use)));
}

function openReader(details, data) {
  const [sense, uses] = listedIn(details, data);
  const [filter, order, count, list, more] = ["input", "select", "output", "ol", ".more"].map((part) => details.querySelector(part));
  let chosen;

  function showMore() {
    const first = list.childElementCount;
    list.append(...chosen.slice(first, first + PAGE).map((use) => useItem(data, sense, use)));
    count.value = `${list.childElementCount} of ${chosen.length.toLocaleString("en")}`;
    more.hidden = list.childElementCount === chosen.length;
    if (first) list.children[first].querySelector("select").focus({ preventScroll: true });
  }

  function restart() {
    const query = folded(filter.value.trim());
    chosen = uses.filter(([id, left, word, right, date]) => folded(`${left}${word}${right} ${date} ${id}`).includes(query));
    if (order.value === "date") chosen.sort((a, b) => a[7] - b[7]);
    list.replaceChildren();
    showMore();
  }

  filter.addEventListener("input", restart);
  order.addEventListener("change", restart);
  more.addEventListener("click", showMore);
  restart();
}
