// The chosen job.

import { html, render } from "./dom.js";
import { historyCard, movementCard } from "./learning.js";
import { modelCard } from "./model.js";
import { button, empty, hint, stateBadge, withCode } from "./parts.js";
import { privacyCard } from "./privacy.js";
import { timelineCard } from "./timeline.js";
import { capital, count, localTime } from "./words.js";

const followButton = () => button("chooseJob", "", {}, "Follow the current job");

let drawn = null; // a large confusion matrix is too costly to lay out again for nothing

export function showJob(job, isPinned) {
  const wanted = JSON.stringify([job, isPinned]);
  if (wanted === drawn) return;
  drawn = wanted;
  const progress = `${count(job.round)} of ${count(job.planned_rounds)} training rounds`;
  const when = job.due_at ? `due ${localTime(job.due_at)}` : `submitted ${localTime(job.created_at)}`;
  render(
    "job",
    html(
      "div",
      { class: "heading" },
      html("h2", {}, `Job ${job.id}: ${job.task}`),
      stateBadge(job.state),
      hint(`${progress} · ${job.strategy} strategy · ${when}`),
      isPinned && followButton(),
    ),
    html("p", { class: "note" }, job.note && withCode(capital(job.note))),
    html(
      "div",
      { class: "cards" },
      timelineCard(job),
      movementCard(job),
      privacyCard(job),
      modelCard(job),
      historyCard(job),
    ),
  );
}

export function showNoJob(wanted) {
  drawn = null;
  const text = wanted
    ? [`There is no job ${wanted}. `, followButton()]
    : withCode("No job yet. Start one with `fedmq train task.toml`.");
  render("job", html("div", { class: "card" }, empty(text)));
}
