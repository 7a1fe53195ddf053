// Numbers, times and names as people read them.

export const count = (number) => Math.round(number).toLocaleString("en");
export const brief = (number) =>
  Math.abs(number) >= 1000 ? count(number) : String(Number(number.toPrecision(3)));
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** In the unit that suits `scale`, so that an axis keeps to one. */
export function duration(seconds, scale = seconds) {
  if (scale < 300) return `${brief(seconds)} s`;
  return scale < 7200 ? `${brief(seconds / 60)} min` : `${brief(seconds / 3600)} h`;
}

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
export const localTime = (utc) => TIME.format(new Date(`${utc.replace(" ", "T")}Z`));

const METRICS = {
  accuracy: { name: "accuracy", format: percent, highest: 1 },
  balanced_accuracy: { name: "balanced accuracy", format: percent, highest: 1 },
  auc: { name: "AUC", format: (value) => value.toFixed(3), highest: 1 },
  mae: { name: "mean error", format: brief },
  rmse: { name: "RMS error", format: brief },
  capped: { name: "errors too large to count in full", format: percent, highest: 1 },
};
export const metricOf = (key) => METRICS[key] ?? { name: spaced(key), format: brief };

export function scoreText({ metric, value, margin }) {
  const { name, format } = metricOf(metric);
  return `${name} ${format(value)} ± ${format(margin)}`;
}
