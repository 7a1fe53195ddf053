// A job's rounds, end to end: a lane for each stage, and one for the answers.

import { html } from "./dom.js";
import { badge, card, empty, figures, hint } from "./parts.js";
import { capital, count, duration, localTime, plural, spaced } from "./words.js";

const UNTIMED_SHARE = 0.02; // of the timeline, for a round that is open or was cut short

const toneOf = ({ outcome }) => ({ counted: "busy", open: "open" })[outcome] ?? "bad";
const answersOf = ({ answers, cohort }) =>
  answers !== null && `${count(answers)} of ${count(cohort)}`;
const lengthOf = ({ seconds }) => seconds !== null && duration(seconds);

function describe(round) {
  const answered = answersOf(round) && `${answersOf(round)} answered`;
  const facts = [spaced(round.outcome), answered, lengthOf(round)].filter(Boolean);
  return `Round ${round.number}, ${round.stage}: ${facts.join(", ")}`;
}

function placed(rounds, seconds) {
  const lengths = rounds.map((round) => round.seconds || UNTIMED_SHARE * seconds || 1);
  const whole = lengths.reduce((sum, length) => sum + length);
  let end = 0;
  return rounds.map((round, place) => {
    const [left, width] = [end, (100 * lengths[place]) / whole];
    end += width;
    return { ...round, box: { left: `${left}%`, width: `max(${width}% - 1px, 2px)` } };
  });
}

const bar = (round, tone, height = "100%") =>
  html("div", { class: `bar ${tone}`, title: describe(round), style: { ...round.box, height } });
const answersBar = (round) => {
  const share = round.answers / round.cohort;
  return bar(round, share < 1 ? "warn" : "good", `${100 * share}%`);
};
const lane = (name, bars) => [html("span", {}, name), html("div", { class: "lane" }, bars)];
const key = (tone, text) => html("li", {}, html("span", { class: `bar ${tone}` }), text);

const COLUMNS = {
  Round: (round) => String(round.number),
  Stage: (round) => round.stage,
  Outcome: (round) => badge(spaced(round.outcome), toneOf(round) === "bad" ? "bad" : "plain"),
  Answers: answersOf,
  Duration: lengthOf,
  Opened: (round) => localTime(round.opened_at),
};

export function timelineCard({ timeline, rounds: opened }) {
  if (!timeline.length) return card("timeline", "Rounds", empty("No round has opened yet."));
  const seconds = timeline.reduce((sum, round) => sum + round.seconds, 0);
  const rounds = placed(timeline, seconds);
  const stages = [...new Set(rounds.map((round) => round.stage))];
  const stageLane = (stage) =>
    lane(capital(stage), rounds.filter((it) => it.stage === stage).map((it) => bar(it, toneOf(it))));
  const lost = rounds.filter((round) => toneOf(round) === "bad").length;
  const shown = opened > rounds.length ? `The newest ${rounds.length} of ` : "";
  const summary = `${shown}${plural(opened, "round")}${lost ? `; ${lost} did not count` : ""}.`;
  const axis = [0, 0.5, 1].map((share) => html("span", {}, duration(share * seconds, seconds)));
  return card(
    "timeline",
    "Rounds",
    hint(`${summary} Each bar is as long as its round took. Waits between rounds are left out.`),
    html(
      "div",
      { class: "lanes", role: "img", "aria-label": `Timeline. ${summary} A table follows.` },
      stages.map(stageLane),
      lane("Answers", rounds.filter((round) => round.answers !== null).map(answersBar)),
      seconds > 0 && html("div", { class: "axis" }, axis),
    ),
    html(
      "ul",
      { class: "legend", "aria-hidden": "true" },
      key("busy", "counted"),
      key("bad", "did not count"),
      key("open", "open"),
      key("good", "all answered"),
      key("warn", "some missing"),
    ),
    figures("Each round", COLUMNS, [...rounds].reverse()),
  );
}
