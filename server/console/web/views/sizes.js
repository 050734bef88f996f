import { call } from "../api.js";
import { h } from "../dom.js";
import { bytes, count, percent, plural } from "../format.js";
import { card, heading, notice, refusal, tiles } from "../parts.js";
import { largestPartitions, noPartitions } from "../largest.js";
import { addressOf, go } from "../route.js";
import { chooseTable, noTables, tablePicker } from "../tables.js";

/** @import { Sizes, Table } from "../api.js" */
/** @import { Visit } from "../route.js" */

// The axis, in powers of two, always reaches Cassandra's advised limit of 100 MB, which lies in the bucket from 64 MiB.
const firstBucket = 4, lastBucket = 27, limitBucket = 26;

/** @param {Visit} visit */
export async function sizes(visit) {
  const { tables, table, missing } = await chooseTable(visit);
  const top = [heading("Partition sizes", "A partition lives whole on each of its replicas. Keep them even, and under 100 MB."), missing];
  if (!table) return [...top, noTables()];
  return [
    ...top,
    h("div", { class: "toolbar" }, tablePicker("sizes", tables, table),
      h("button", { id: "again", click: () => go(addressOf("sizes", table)) }, "Measure again")),
    await call("sizes", table, visit.signal).then((found) => report(table, found), refusal),
  ];
}

/**
 * @param {Table} table
 * @param {Sizes} found
 */
function report(table, found) {
  if (found.partitions === 0) return noPartitions(table);
  const [largest] = found.largest;
  return [
    found.isSample && notice("info", "A sample", "The table is too large to read whole. These figures are for the partitions in " +
      `the first ${percent(Math.max(found.share, 0.001))} of the token ring, so a larger one may lie elsewhere.`),
    tiles([
      ["Partitions", count(found.partitions)],
      ["Live rows", count(found.rows)],
      ["Tombstones", count(found.tombstones)],
      ["Mean size", bytes(found.bytes / found.partitions)],
      ["Largest", [(largest.isCut ? "≥ " : "") + bytes(largest.bytes), h("small", {}, `${percent(largest.bytes / found.bytes)} of all`)]],
    ]),
    card("Partitions by size", h("span", { class: "muted" }, "Before compression; both scales are logarithmic"), histogram(found.buckets)),
    largestPartitions(table, found),
  ];
}

/** @param {number[]} buckets */
function histogram(buckets) {
  const counts = Array.from({ length: lastBucket - firstBucket + 1 }, () => 0);
  buckets.forEach((n, i) => (counts[Math.min(Math.max(i, firstBucket), lastBucket) - firstBucket] += n));
  const tallest = Math.log1p(Math.max(...counts));
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  return h("ol", { class: "histogram" }, counts.map((n, i) => {
    const power = i + firstBucket;
    const range = power === lastBucket ? `${bytes(2 ** power)} or more` : `${i ? bytes(2 ** power) : "0"} to ${bytes(2 ** (power + 1))}`;
    const label = `${plural(n, "partition")} of ${range}`;
    const column = h("li", { class: power >= limitBucket && "too-large", title: label, "aria-label": label, "aria-hidden": !n && "true" },
      n > 0 && h("span", { class: "bar" }, h("span", {}, compact.format(n))),
      power % 2 === 0 && h("span", { class: "tick" }, bytes(2 ** power)),
      power === limitBucket && h("span", { class: "limit" }, "Near or over 100 MB"));
    column.style.setProperty("--share", String(Math.log1p(n) / tallest));
    return column;
  }));
}
