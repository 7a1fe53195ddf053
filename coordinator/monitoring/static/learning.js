// The two curves that can be drawn without asking the devices anything more.

import { lineChart } from "./chart.js";
import { card, empty, figures, hint } from "./parts.js";
import { brief, capital, metricOf, scoreText } from "./words.js";

const roundPercent = (share) => `${brief(100 * share)}%`;

export function movementCard({ movement }) {
  const title = "Learning curve: change in the model";
  if (!movement.length) return card("movement", title, empty("It starts at the second training round."));
  const points = movement.map(({ round, change }) => ({
    x: round,
    y: change,
    name: round,
    title: `Training round ${round} moved the weights by ${roundPercent(change)}`,
  }));
  const label = `${points[0].title}. ${points.at(-1).title}.`;
  const columns = {
    "Training round": (point) => String(point.round),
    Change: (point) => roundPercent(point.change),
  };
  return card(
    "movement",
    title,
    hint(
      "How far each round moved the weights, as a share of their size. ",
      "It shows settling, not accuracy: no loss leaves the devices.",
    ),
    lineChart(points, { label, across: "training round", format: roundPercent, lowest: 0 }),
    figures("Each point", columns, movement),
  );
}

export function historyCard({ history, task }) {
  const title = "Held-out score, job by job";
  if (history.length < 2) return null;
  const { name, format, highest = Infinity } = metricOf(history[0].metric);
  const points = history.map((score, place) => ({
    x: place,
    y: score.value,
    low: Math.max(score.value - score.margin, 0),
    high: Math.min(score.value + score.margin, highest),
    name: score.id,
    marked: score.live,
    title: `Job ${score.id}: ${scoreText(score)}${score.live ? ", live" : ""}`,
  }));
  const label = `${points[0].title}. ${points.at(-1).title}.`;
  const columns = { Job: (score) => `${score.id}${score.live ? " (live)" : ""}`, Score: scoreText };
  return card(
    "history",
    title,
    hint(
      `${capital(name)} of “${task}”, with its margin. Each job was scored on the rows held out `,
      "at its own time. A ring marks the live model.",
    ),
    lineChart(points, { label, across: "job", format }),
    figures("Each score", columns, history),
  );
}
