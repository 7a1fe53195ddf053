// A job's model, and how it did on the rows that the devices held out.

import { html } from "./dom.js";
import { breakable, card, empty, hint, liveBadge, scroller, withCode } from "./parts.js";
import { capital, count, metricOf, plural } from "./words.js";

function scores(metrics) {
  const score = ([metric, { value, margin }]) => {
    const { name, format } = metricOf(metric);
    const figure = [format(value), html("small", {}, ` ± ${format(margin)}`)];
    return html("div", {}, html("dt", {}, capital(name)), html("dd", { class: "big" }, figure));
  };
  const isTelling = ([metric, { value, margin }]) => metric !== "capped" || value > margin;
  return html("dl", { class: "scores" }, Object.entries(metrics).filter(isTelling).map(score));
}

function confusion(classes, matrix) {
  const row = (cells, truth) => {
    const rows = cells.reduce((sum, [value]) => sum + value, 0) || 1;
    const cell = ([value, margin], predicted) =>
      html(
        "td",
        { class: predicted === truth ? "busy" : "bad", style: { "--share": value / rows } },
        count(value),
        html("small", {}, ` ±${count(margin)}`),
      );
    const heading = html("th", { scope: "row" }, breakable(classes[truth]));
    return html("tr", {}, heading, cells.map(cell));
  };
  const headings = ["True↓ Predicted→", ...classes].map((name) =>
    html("th", { scope: "col" }, breakable(name)),
  );
  return scroller(
    "Confusion matrix",
    html(
      "table",
      { class: "confusion", style: { "--classes": classes.length } },
      html("thead", {}, html("tr", {}, headings)),
      html("tbody", {}, matrix.map(row)),
    ),
  );
}

export function modelCard(job) {
  if (!job.model) return card("model", "Model", empty("This job has made no model."));
  const { label, features, classes, evaluation } = job.model;
  const verdict = job.promotion && [" When the job ended: ", withCode(job.promotion.replace(":", ", as")), "."];
  const about = [
    hint(`It predicts “${label}” from ${plural(features, "feature")}.`, verdict),
    evaluation && scores(evaluation.metrics),
    evaluation
      ? hint(
          `On about ${plural(evaluation.rows.value, job.unit)} that `,
          evaluation.held_out === false ? "it learnt from. " : "the devices held out. ",
          "Margins are two standard deviations, of the noise and the sample together.",
        )
      : empty("It has not been scored on held-out rows."),
  ];
  return card(
    "model",
    [`Model ${job.id} `, liveBadge(job)],
    html(
      "div",
      { class: "beside" },
      html("div", {}, about),
      evaluation?.confusion.length > 0 && confusion(classes, evaluation.confusion),
    ),
  );
}
