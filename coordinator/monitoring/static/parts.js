// Pieces that several sections share.

import { html } from "./dom.js";

export const NOTHING = "–";
const TONES = { running: "busy", waiting: "warn", done: "good", failed: "bad" };

export const badge = (text, tone = "plain") => html("span", { class: `badge ${tone}` }, text);
export const stateBadge = (state) => badge(state, TONES[state]);
export const liveBadge = ({ live, held }) => live && badge(held ? "live, held" : "live", "live");
export const hint = (...text) => html("p", { class: "hint" }, text);
export const empty = (...text) => html("p", { class: "empty" }, text);

export const card = (name, title, ...content) =>
  html("div", { class: `card ${name}` }, html("h3", {}, title), content);

/** The coordinator's sentences mark commands with backticks. */
export const withCode = (text) =>
  text.split("`").map((part, place) => (place % 2 ? html("code", {}, part) : part));

/** Lets a long name or address wrap at its own joints. */
export const breakable = (text) => text.split(/(?<=[_/])/).map((part) => [part, html("wbr")]);

/** `action` names one of the actions in main.js, which is given `value`. */
export const button = (action, value, attributes, ...content) =>
  html("button", { type: "button", "data-action": action, value, ...attributes }, content);

export function meter(value, most, label, tone = "busy") {
  const width = `${most ? Math.min((100 * value) / most, 100) : 0}%`;
  const range = { "aria-valuemin": 0, "aria-valuemax": most, "aria-valuenow": value };
  return html(
    "div",
    { class: `meter ${tone}`, role: "meter", "aria-label": label, ...range },
    html("div", { style: { width } }),
  );
}

export const scroller = (label, content) =>
  html("div", { class: "scroller", role: "group", "aria-label": label, tabindex: 0 }, content);

/** `columns` maps each heading to the function that fills its cells. The first names the row. */
export function table(label, columns, rows, kind = "") {
  const headings = Object.keys(columns);
  const cell = (row) => (heading, place) => {
    const content = columns[heading](row);
    if (!place) return html("th", { scope: "row" }, content);
    return html("td", { "data-label": heading, class: !content && "blank" }, content || NOTHING);
  };
  return scroller(
    label,
    html(
      "table",
      { class: kind },
      html("thead", {}, html("tr", {}, headings.map((it) => html("th", { scope: "col" }, it)))),
      html("tbody", {}, rows.map((row) => html("tr", {}, headings.map(cell(row))))),
    ),
  );
}

/** A chart's figures, for touch screens, keyboards and screen readers. */
export const figures = (label, columns, rows) =>
  html("details", {}, html("summary", {}, label), table(label, columns, rows));

/** `back` and `forth` are each a button's text, and its value or null at an end. */
export function pager(action, status, back, forth) {
  const turn = ([text, value]) =>
    button(action, value, { "aria-disabled": String(value === null) }, text);
  const hasPages = back[1] !== null || forth[1] !== null;
  return html(
    "div",
    { class: "pager" },
    html("span", { role: "status" }, status),
    hasPages && [turn(back), turn(forth)],
  );
}
