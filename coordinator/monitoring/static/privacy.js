// What a job has spent, and where that leaves the devices.

import { html } from "./dom.js";
import { card, empty, hint, meter } from "./parts.js";
import { brief, plural } from "./words.js";

const TITLE = "Privacy budget";
const NOISES = {
  shared: "The devices shared the noise, trusting the coordinator to follow the protocol.",
  local: "Each device added the whole noise.",
};

const line = (name, figure) =>
  html("p", { class: "line" }, html("span", {}, name), html("b", {}, figure));
const account = (...content) => html("div", { class: "account" }, content);
const gauge = (name, spent, cap, tone) => [
  line(name, `ε ${brief(spent)} of ${brief(cap)}`),
  meter(spent, cap, name, tone),
];

function spent({ epsilon, epsilon_cap: cap, delta, noise }) {
  return account(
    gauge("Spent by this job", epsilon, cap),
    hint(`At δ ${delta && delta.toExponential()}. `, epsilon > 0 && NOISES[noise]),
  );
}

function inherited({ epsilon, model }) {
  return (
    model?.epsilon > epsilon + 1e-3 &&
    account(
      line("In its model", `ε ${brief(model.epsilon)}`),
      hint("It started from an earlier model, whose epsilon counts too."),
    )
  );
}

function lifetime({ outlook }) {
  if (!outlook) return null;
  const { epsilon, lifetime_epsilon: cap, jobs_left: left } = outlook;
  return account(
    gauge("Lifetime, after this job", epsilon, cap, left ? "busy" : "warn"),
    hint(
      "Forecast as the job began, for the device with the least to spare. The same readings can ",
      `pay for ${plural(left, "more job")} like it, and new readings bring new budget.`,
    ),
  );
}

export function privacyCard(job) {
  if (job.epsilon === null) {
    const off = "Privacy is off for this job: updates are encrypted and signed, but carry no noise.";
    return card("privacy", TITLE, empty(off));
  }
  return card("privacy", TITLE, account(html("p", {}, job.promise)), spent(job), inherited(job), lifetime(job));
}
