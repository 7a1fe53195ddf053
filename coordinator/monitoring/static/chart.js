// A line chart. Across it is laid out in percent, so it fits any width and its text keeps its size.

import { html, svg } from "./dom.js";

const [HEIGHT, TOP, BOTTOM] = [190, 10, 150];
const MAX_LABELS = 6;

function roundTicks(lowest, highest) {
  const rough = (highest - lowest || Math.abs(highest) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough);
  const first = Math.floor(lowest / step + 1e-9);
  const steps = Math.max(Math.ceil(highest / step - 1e-9) - first, 1);
  return Array.from({ length: steps + 1 }, (_, place) => (first + place) * step);
}

/** Each point has x, y, name and title, and may have low and high, and be marked. */
export function lineChart(points, { label, across, format, lowest }) {
  const ticks = roundTicks(
    lowest ?? Math.min(...points.map((point) => point.low ?? point.y)),
    Math.max(...points.map((point) => point.high ?? point.y)),
  );
  const [first, span] = [points[0].x, points.at(-1).x - points[0].x];
  const x = (point) => `${span ? 4 + (92 * (point.x - first)) / span : 50}%`;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const longestName = Math.max(...points.map((point) => String(point.name).length));
  const every = Math.ceil(points.length / (longestName > 4 ? MAX_LABELS / 2 : MAX_LABELS));

  const rule = (tick) => [
    svg("line", { class: "rule", x1: 0, x2: "100%", y1: y(tick), y2: y(tick) }),
    svg("text", { x: -8, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
  ];
  const margin = (point) =>
    point.low != null &&
    svg("line", { class: "margin", x1: x(point), x2: x(point), y1: y(point.low), y2: y(point.high) });
  const segment = (to, place) => {
    const from = points[place];
    return svg("line", { class: "trace", x1: x(from), y1: y(from.y), x2: x(to), y2: y(to.y) });
  };
  const dot = (point) =>
    svg(
      "circle",
      { class: point.marked && "marked", cx: x(point), cy: y(point.y), r: point.marked ? 6 : 3.5 },
      svg("title", {}, point.title),
    );
  const caption = (place, height, text) =>
    svg("text", { x: place, y: height, "text-anchor": "middle" }, text);
  const named = points.filter((_, place) => (points.length - 1 - place) % every === 0);

  return html(
    "div",
    { class: "chart" },
    svg(
      "svg",
      { width: "100%", height: HEIGHT, role: "img", "aria-label": label },
      ticks.map(rule),
      points.map(margin),
      points.slice(1).map(segment),
      points.map(dot),
      named.map((point) => caption(x(point), BOTTOM + 18, point.name)),
      caption("50%", HEIGHT - 4, across),
    ),
  );
}
