const whole = new Intl.NumberFormat("en");
const hundredths = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * @param {number} n
 * @param {[string, number][]} units Each with its size, from the smallest up.
 */
function scaled(n, units) {
  const [name, size] = units.findLast(([, size]) => n >= size) ?? units[0];
  return `${rounded.format(n / size)} ${name}`;
}

/** @param {number} n */
export const bytes = (n) => scaled(n, [["B", 1], ["KiB", 2 ** 10], ["MiB", 2 ** 20], ["GiB", 2 ** 30]]);

/** @param {number} nanos */
export const latency = (nanos) => scaled(nanos, [["µs", 1e3], ["ms", 1e6], ["s", 1e9]]);

/** @param {number} seconds */
export function period(seconds) {
  const text = scaled(seconds, [["second", 1], ["minute", 60], ["hour", 3600], ["day", 86400]]);
  return text.startsWith("1 ") ? text : `${text}s`;
}

/** @param {number} share */
export const percent = (share) => `${rounded.format(share * 100)}%`;

/** @param {number} units */
export const charge = (units) => `${hundredths.format(units)} RU`;

/** @param {string} kind As the server names an error. */
export const errorKind = (kind) => kind[0].toUpperCase() + kind.slice(1).replaceAll("_", " ");
