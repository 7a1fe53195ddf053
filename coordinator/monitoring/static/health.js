// The tiles at the top.

import { html, render } from "./dom.js";
import { NOTHING, breakable, hint, meter } from "./parts.js";
import { brief, count } from "./words.js";

const tile = (title, headline, ...rest) =>
  html("div", { class: "card" }, html("h2", {}, title), html("p", { class: "big" }, headline), rest);
const light = (text, tone) => html("span", { class: `light ${tone}` }, text);
const outOf = (part, whole) => [part, html("small", {}, ` of ${whole}`)];

function coordinator({ loop_alive: alive, version, dropped }) {
  const drops = Object.entries(dropped).map(([why, times]) => `${count(times)} ${why}`);
  return tile(
    "Coordinator",
    alive ? light("Running", "good") : light("Stalled", "bad"),
    hint(alive ? `fedmq ${version}` : "Its main loop is not ticking. See its log."),
    drops.length > 0 && hint(`Messages dropped: ${drops.join(", ")}`),
  );
}

function broker({ loop_alive: alive, broker_connected: connected, broker }) {
  const link = connected ? light("Connected", "good") : light("Unreachable", "bad");
  return tile("Broker", alive ? link : light("Unknown", "plain"), hint(breakable(broker)));
}

function devices({ all, online, offline, sitting_out: sittingOut, cloned }) {
  const troubles = Object.entries({ offline, "sitting out": sittingOut, cloned })
    .filter(([, devices]) => devices)
    .map(([trouble, devices]) => `${count(devices)} ${trouble}`);
  return tile(
    "Devices online",
    outOf(count(online), count(all)),
    meter(online, all, "Devices online", 2 * online >= all ? "good" : "warn"),
    hint(troubles.join(", ") || (all ? "None is missing" : "None has joined yet")),
  );
}

function lifetime(outlook) {
  const title = "Lifetime epsilon, forecast";
  if (!outlook) return tile(title, NOTHING, hint("Known once a private job begins"));
  const { epsilon, lifetime_epsilon: cap, jobs_left: left, job } = outlook;
  return tile(
    title,
    outOf(brief(epsilon), brief(cap)),
    meter(epsilon, cap, title, left ? "busy" : "warn"),
    hint(`Room for ${count(left)} more like job ${job}`),
  );
}

export function showHealth(fleet) {
  document.title = `${fleet.name} · fedmq`;
  render("fleet", fleet.name);
  const tiles = [coordinator(fleet), broker(fleet), devices(fleet.devices), lifetime(fleet.outlook)];
  render("health", tiles);
}
