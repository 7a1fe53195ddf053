// What a job has spent, and where that leaves the devices.

import { html } from "./dom.js";
import { card, empty, hint, meter } from "./parts.js";
import { brief, plural } from "./words.js";

const TITLE = "Privacy budget";
const UNITS = { row: "each row", device: "each device's whole data" };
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

function spent({ epsilon, epsilon_cap: cap, delta, unit, noise }) {
  return account(
    gauge("Spent by this job", epsilon, cap),
    hint(`For ${UNITS[unit]}, at δ ${delta && delta.toExponential()}. `, epsilon > 0 && NOISES[noise]),
  );
}

function reading({ epsilon, reading_epsilon: ofReading, unit }) {
  const same = unit === "device" ? "It is part of its device's data." : "Each reading feeds one row.";
  return account(
    line("For one reading", `ε ${brief(ofReading ?? epsilon)}`),
    hint(ofReading === null ? same : "A reading feeds several rows, so this is its upper bound."),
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
  return card("privacy", TITLE, spent(job), reading(job), inherited(job), lifetime(job));
}
