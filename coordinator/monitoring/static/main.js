// Keeps the page up to date with the coordinator, and with what the reader has chosen.

import { showDevices, showDeviceSummary } from "./devices.js";
import { render } from "./dom.js";
import { showHealth } from "./health.js";
import { showJob, showNoJob } from "./job.js";
import { showJobs, showLiveModels } from "./jobs.js";

const REFRESH_MS = 2000;
const TYPING_MS = 150;
const PATIENCE_MS = 20_000;

const deviceQuery = { search: "", show: "all", page: 1 };
const jobPages = []; // where each page of older jobs starts
let timer;
let newestRefresh = 0;
let updatedAt = null;

const pinnedJob = () => new URLSearchParams(location.search).get("job")?.match(/^\d{1,18}$/)?.[0];

async function read(path, query = {}) {
  // Against the origin, since fetch refuses an address that holds a login.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  url.search = new URLSearchParams(query);
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Error("The coordinator does not answer. Check that it is running.");
  });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function readAll() {
  const [fleet, devices, jobs] = await Promise.all([
    read("fleet"),
    read("devices", deviceQuery),
    read("jobs", jobPages.length ? { before: jobPages.at(-1) } : {}),
  ]);
  const chosen = pinnedJob() ?? fleet.job?.id;
  return { fleet, devices, jobs, job: chosen && (await read(`jobs/${chosen}`)) };
}

function show({ fleet, devices, jobs, job }) {
  showHealth(fleet);
  if (job) showJob(job, Boolean(pinnedJob()));
  else showNoJob(pinnedJob());
  showLiveModels(fleet.live);
  showJobs(jobs, job?.id, !jobPages.length);
  showDeviceSummary(fleet.devices, deviceQuery.show);
  showDevices(devices, fleet.devices.all);
  updatedAt = new Date();
}

function showTrouble(error) {
  const age = updatedAt ? ` This is how things stood at ${updatedAt.toLocaleTimeString()}.` : "";
  render("trouble", error && error.message + age);
  document.body.classList.toggle("stale", Boolean(error));
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++newestRefresh;
  try {
    const answers = await readAll();
    if (mine !== newestRefresh) return;
    show(answers);
    showTrouble(null);
  } catch (error) {
    if (mine !== newestRefresh) return;
    showTrouble(error);
  }
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

const actions = {
  chooseJob(job) {
    history.pushState(null, "", job ? `?job=${job}` : location.pathname);
    const section = document.getElementById("job");
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  },
  turnJobs(before) {
    if (!before) jobPages.pop();
    else if (before !== jobPages.at(-1)) jobPages.push(before);
  },
  filterDevices: (show) => Object.assign(deviceQuery, { show, page: 1 }),
  turnDevices: (page) => Object.assign(deviceQuery, { page }),
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]:not([aria-disabled=true])");
  if (!button) return;
  actions[button.dataset.action](button.value);
  refresh();
});
document.getElementById("search").addEventListener("input", ({ target }) => {
  Object.assign(deviceQuery, { search: target.value, page: 1 });
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_MS);
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
window.addEventListener("popstate", refresh);
refresh();
