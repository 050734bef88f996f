import { h } from "./dom.js";
import { bytes, count } from "./format.js";
import { card, empty, grid, meter, numberCell, numberHeader, tag, th } from "./parts.js";
import { addressOf } from "./route.js";

/** @import { Sizes, Table } from "./api.js" */

/** @param {Table} table */
export const noPartitions = (table) => empty("sizes", "Nothing is stored", `${table.keyspace}.${table.table} has no rows and no tombstones.`);

/**
 * Names a table's largest partitions, each with a link to its rows.
 * @param {Table} table
 * @param {Sizes} sizes
 */
export function largestPartitions(table, { largest, isMasked, isSample }) {
  const names = table.columns.filter(({ kind }) => kind === "partition_key").map(({ name }) => name);
  const headers = [th(h("code", {}, names.join(", "))), numberHeader("Size"), numberHeader("Live rows"), numberHeader("Tombstones")];
  const rows = largest.map((p) => {
    const key = p.key.join(", ");
    return h("tr", {},
      h("td", { class: "mono key" }, isMasked ? key : h("a", { href: addressOf("partition", table, p.key) }, key)),
      numberCell(h("span", { class: "weight" }, (p.isCut ? "≥ " : "") + bytes(p.bytes), meter(p.bytes / largest[0].bytes))),
      numberCell(count(p.rows)),
      numberCell(p.tombstones > p.rows ? tag(count(p.tombstones), "warning", "More tombstones than live rows") : count(p.tombstones)));
  });
  const title = isSample ? "Largest partitions in a sample" : "Largest partitions";
  return card(title, isMasked && tag("keys are masked", "warning"), grid(title, headers, rows));
}
