import { call } from "../api.js";
import { h } from "../dom.js";
import { kindOf, readDump, textOf, tombstonesOf } from "../dump.js";
import { count, period } from "../format.js";
import { largestPartitions, noPartitions } from "../largest.js";
import { memberList, replicasOf } from "../members.js";
import { card, empty, fieldHeader, grid, heading, notice, refusal, th } from "../parts.js";
import { chooseTable, keyForm, noTables } from "../tables.js";

/** @import { Column, PartitionName, Table } from "../api.js" */
/** @import { Children } from "../dom.js" */
/** @import { Bound, Cell, Deletion, Entry, Kind, Partition, Stamp } from "../dump.js" */
/** @import { Visit } from "../route.js" */

/** @type {[Kind, string, string][]} */
const kinds = [
  ["partition", "Partition", "DELETE by key alone"],
  ["range", "Range", "DELETE of a span"],
  ["row", "Row", "DELETE of one row"],
  ["cell", "Cell", "A null or a removal"],
  ["collection", "Collection", "Written whole"],
  ["expired", "Expired", "A TTL that has run out"],
];

/** @param {Visit} visit */
export async function partition(visit) {
  const { tables, table, key, missing } = await chooseTable(visit);
  const top = [heading("Tombstones", "One partition as it is stored: its rows, and the deletions that every read must pass."), missing];
  if (!table) return [...top, noTables()];
  const content = key.length === 0
    ? call("sizes", table, visit.signal).then((sizes) => (sizes.partitions ? largestPartitions(table, sizes) : noPartitions(table)))
    : call("partition", { keyspace: table.keyspace, table: table.table, key }, visit.signal).then((text) => report(table, readDump(text)));
  // A bad key is refused once, by the content.
  const where = key.length > 0 && holders({ keyspace: table.keyspace, table: table.table, key }, visit.signal).catch(() => null);
  return [...top, keyForm("partition", tables, table, key, "Show"), ...(await Promise.all([where, content.catch(refusal)]))];
}

/**
 * Says, in a ring, whose copy this is.
 * @param {PartitionName} name
 * @param {AbortSignal} signal
 */
async function holders(name, signal) {
  const [layout, place] = await Promise.all([call("ring", null, signal), call("locate", name, signal)]);
  const replicas = replicasOf(layout, place);
  const remark = replicas.some(({ isLocal }) => isLocal)
    ? "Below is this node's copy"
    : "This node is not one of them: open a replica's console to see the partition";
  return layout.nodes.length > 1 &&
    card("Replicas", h("span", { class: "muted" }, remark), h("div", { class: "padded mono" }, memberList(replicas)));
}

/**
 * @param {Table} table
 * @param {Partition | undefined} stored
 */
function report(table, stored) {
  if (!stored) return empty("partition", "Nothing is stored under this key", "It has no rows and no tombstones.");
  const found = tombstonesOf(stored);
  const legend = kinds.map(([kind, name, cause]) => {
    const total = found.filter((other) => other === kind).length;
    return h("div", { class: `kind-${kind} ${total ? "" : "absent"}` }, h("dt", {}, name), h("dd", {}, count(total), h("small", {}, cause)));
  });
  return [
    stored.truncated && notice("info", "The start only",
      `These are the first ${count(stored.rows.length)} rows and range ends. cassd dump prints the whole partition.`),
    h("dl", { class: "tiles legend" }, legend),
    card("Rows in stored order", h("span", { class: "muted" }, `Tombstones stay for ${period(table.gcGraceSeconds)}`), drawing(table, stored)),
  ];
}

/**
 * @param {Table} table
 * @param {Partition} stored
 */
function drawing(table, stored) {
  const clustering = table.columns.filter(({ kind }) => kind === "clustering");
  const others = table.columns.filter(({ kind }) => kind === "static" || kind === "regular");
  const deletion = stored.partition.deletion_info;
  let isInRange = false;
  /**
   * The rail at the left shows which deletions reach over a line.
   * @param {string} look
   * @param {Children[]} cells
   */
  const line = (look, ...cells) =>
    h("tr", { class: look }, h("td", { class: "rail" },
      deletion && h("span", { class: "kind-partition" }), isInRange && h("span", { class: "kind-range" })), ...cells);
  /**
   * @param {string} look
   * @param {Children[]} content
   */
  const band = (look, ...content) => line(`band ${look}`, h("td", { colspan: clustering.length + others.length + 1 }, ...content));

  /** @param {Entry} entry */
  function linesOf(entry) {
    if (entry.cells) {
      const key = entry.type === "static_block"
        ? clustering.map((_, i) => h("td", { class: "muted" }, i === 0 && "static row"))
        : clustering.map((_, i) => h("td", { class: "mono value clustering" }, textOf(entry.clustering?.[i] ?? null)));
      return [line(entry.deletion_info ? "dead kind-row" : "", key, others.map((column) => cellsOf(entry, column)), rowState(entry))];
    }
    const lines = [];
    if (entry.end) lines.push(band("kind-range closes", chip("range", "Range ends"), edge(entry.end, "after", "before", "at the last row")));
    isInRange = entry.start !== undefined;
    if (entry.start) {
      lines.push(band("kind-range opens", chip("range", "Range tombstone"), edge(entry.start, "from", "after", "from the first row"),
        cutoff(entry.start.deletion_info)));
    }
    return lines;
  }

  const head = deletion ? [band("kind-partition", chip("partition", "Partition tombstone"), cutoff(deletion))] : [];
  const headers = [h("th", { class: "rail" }), ...[...clustering, ...others].map(fieldHeader), th("Row")];
  return h("div", { class: "stored" }, grid("Stored rows", headers, [...head, ...stored.rows.flatMap(linesOf)]));
}

/**
 * @param {Kind} kind
 * @param {Children} text
 * @param {string} [title]
 */
const chip = (kind, text, title) => h("span", { class: `chip kind-${kind}`, title }, text);

/** @param {Deletion} deletion */
const cutoff = (deletion) => h("span", { class: "muted" }, `kills what was written up to ${deletion.marked_deleted}`);

/**
 * Says where a range starts or ends.
 * @param {Bound} bound
 * @param {string} inclusive
 * @param {string} exclusive
 * @param {string} open
 */
function edge({ type, clustering }, inclusive, exclusive, open) {
  if (!clustering) return h("span", {}, open);
  return h("span", {}, type === "inclusive" ? inclusive : exclusive, " ", h("code", {}, clustering.map(textOf).join(", ")));
}

/** @param {Stamp} stamp */
const life = ({ ttl, expires_at: expiry }) => ttl && h("small", { title: `Expires at ${expiry}` }, `TTL ${period(ttl)}`);

/** @param {Entry} entry */
function rowState({ deletion_info: deletion, liveness_info: marker, type }) {
  return h("td", {}, h("div", { class: "tags" },
    deletion && chip("row", "Row tombstone", `Kills what was written up to ${deletion.marked_deleted}`),
    marker?.expired && chip("expired", "Expired", `At ${marker.expires_at}`),
    marker && !marker.expired && [h("span", { class: "muted", title: `Written at ${marker.tstamp}` }, "inserted"), life(marker)],
    !marker && !deletion && type === "row" && h("span", { class: "muted", title: "It lives only while it has a value" }, "updated")));
}

/**
 * @param {Entry} entry
 * @param {Column} column
 */
const cellsOf = (entry, column) =>
  h("td", { class: "mono value" }, h("div", { class: "tags" },
    entry.cells?.filter(({ name }) => name === column.quoted).map((cell) => drawCell(cell, column))));

/**
 * @param {Cell} cell
 * @param {Column} column
 */
function drawCell(cell, column) {
  const kind = kindOf(cell);
  if (kind === "collection") return chip(kind, "Collection tombstone", `Kills what was written up to ${cell.deletion_info?.marked_deleted}`);
  // A list's paths are only its order, and a set has no values.
  const path = column.type.startsWith("list<") ? undefined : cell.path?.[0];
  if (kind === "cell") return chip(kind, path === undefined ? "Cell tombstone" : h("s", {}, path), `Deleted at ${cell.tstamp}`);
  // JSON has only null for such a number, which here would pass for a tombstone.
  const value = cell.value === null && /float|double/.test(column.type) ? "NaN or infinite" : textOf(cell.value);
  const text = [path, column.type.startsWith("set<") ? undefined : value].filter((part) => part !== undefined).join(": ");
  if (kind) return chip(kind, h("s", {}, text), `Expired at ${cell.expires_at}`);
  return h("span", { class: cell.path && "element", title: `Written at ${cell.tstamp}` }, text, life(cell));
}
