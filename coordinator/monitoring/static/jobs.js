// Every job, a page at a time, and the models that are live.

import { html, render } from "./dom.js";
import { button, empty, liveBadge, meter, pager, stateBadge, table } from "./parts.js";
import { brief, count, scoreText } from "./words.js";

function spending({ id, epsilon, epsilon_cap: cap }) {
  if (epsilon === null) return "privacy off";
  const bar = meter(epsilon, cap, `Epsilon spent by job ${id}`);
  return html("div", { class: "gauge" }, bar, `${brief(epsilon)} of ${brief(cap)}`);
}

export function showLiveModels(models) {
  const item = (model) => {
    const score = model.score && html("small", {}, scoreText(model.score));
    const name = html("b", {}, `${model.task}: model ${model.id}`);
    return html("li", {}, button("chooseJob", model.id, {}, liveBadge(model), name, score));
  };
  render("live-models", models.length > 0 && html("ul", { "aria-label": "Live models" }, models.map(item)));
}

export function showJobs({ jobs, older }, chosen, isFirstPage) {
  if (!jobs.length) {
    render("job-list", empty("Jobs are listed here, each with its model."));
    return;
  }
  const choose = ({ id }) =>
    button("chooseJob", id, { class: "link", "aria-current": String(id === chosen) }, `Job ${id}`);
  const columns = {
    Job: choose,
    Task: (job) => job.task,
    State: (job) => html("span", {}, stateBadge(job.state), " ", liveBadge(job)),
    Rounds: (job) => `${count(job.round)} of ${count(job.planned_rounds)}`,
    Protects: (job) => job.protects,
    "Epsilon spent": spending,
    "Held-out score": (job) => job.score && scoreText(job.score),
  };
  const status = older || !isFirstPage ? `Jobs ${jobs[0].id} to ${jobs.at(-1).id}` : "";
  render(
    "job-list",
    table("Jobs", columns, jobs, "stacks"),
    pager("turnJobs", status, ["Newer", isFirstPage ? null : ""], ["Older", older]),
  );
}
