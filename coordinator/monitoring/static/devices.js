// The devices. The coordinator searches them, so only one page ever crosses the network.

import { html, render } from "./dom.js";
import { badge, button, empty, hint, pager, table, withCode } from "./parts.js";
import { capital, count, localTime, plural, spaced } from "./words.js";

export function showDeviceSummary(devices, chosen) {
  const hasClones = devices.cloned > 0 || chosen === "cloned";
  const filters = ["all", "online", "offline", "sitting_out", ...(hasClones ? ["cloned"] : [])];
  const filter = (name) => {
    const content = [capital(spaced(name)), " ", html("b", {}, count(devices[name]))];
    return button("filterDevices", name, { "aria-pressed": String(name === chosen) }, content);
  };
  const reason = ({ why, devices }) =>
    html("li", {}, html("b", {}, `${count(devices)} sitting out: `), withCode(why));
  const versions = Object.entries(devices.versions).map(([name, of]) => `${name} (${count(of)})`);
  render("filters", filters.map(filter));
  render(
    "device-summary",
    devices.reasons.length > 0 && html("ul", { class: "note" }, devices.reasons.map(reason)),
    versions.length > 1 && hint(`Versions: ${versions.join(", ")}`),
  );
}

function state({ online, cloned }) {
  const link = online ? badge("online", "good") : badge("offline");
  return html("span", {}, link, " ", cloned && badge("cloned", "bad"));
}

function lastSeen({ online, last_seen: seen }) {
  if (online) return "now";
  return seen ? localTime(seen) : "never";
}

export function showDevices({ devices, found, page, pages }, enrolled) {
  const columns = {
    Device: (device) => device.name,
    State: state,
    Version: (device) => device.version,
    ...(devices.some((device) => device.profile) && { Profile: (device) => device.profile }),
    "Last seen": lastSeen,
    "Sits out because": ({ why }) => why && html("span", {}, withCode(why)),
  };
  const none = enrolled ? "No device matches." : "No device yet. Add one with `fedmq invite NAME`.";
  render(
    "device-list",
    found ? table("Devices", columns, devices, "stacks") : empty(withCode(none)),
    pager(
      "turnDevices",
      plural(found, "device") + (pages > 1 ? `, page ${page} of ${count(pages)}` : ""),
      ["Previous", page > 1 ? page - 1 : null],
      ["Next", page < pages ? page + 1 : null],
    ),
  );
}
