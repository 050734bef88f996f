import { call } from "../api.js";
import { h } from "../dom.js";
import { queryButton } from "../draft.js";
import { period } from "../format.js";
import { card, copyButton, cqlBlock, grid, heading, tag, th, tiles } from "../parts.js";
import { addressOf } from "../route.js";
import { chooseTable, noTables } from "../tables.js";

/** @import { Column, Keyspace, Table } from "../api.js" */
/** @import { Visit } from "../route.js" */

/** @param {Visit} visit */
export async function schema(visit) {
  const { keyspaces, table, missing } = await chooseTable(visit);
  const top = [heading("Schema", "Your keyspaces, and how each table lays out its rows."), missing];
  if (keyspaces.length === 0) return [...top, noTables()];
  const keyspace = keyspaces.find(({ name }) => name === table?.keyspace);
  const detail = table && keyspace ? describe(keyspace, table, await call("definition", table, visit.signal)) : noTables();
  return [...top, h("div", { class: "browser" }, tree(keyspaces, table), h("div", { class: "stack" }, detail))];
}

/**
 * @param {Keyspace[]} keyspaces
 * @param {Table | undefined} chosen
 */
function tree(keyspaces, chosen) {
  /** @param {Table} table */
  const link = (table) =>
    h("a", { id: `table-${table.keyspace}.${table.table}`, href: addressOf("schema", table), "aria-current": table === chosen && "true" },
      h("span", {}, table.table), table.base && tag("view"));
  return h("nav", { class: "card tree", "aria-label": "Tables" }, keyspaces.map(({ name, tables }) =>
    h("section", {}, h("h2", {}, name), tables.length > 0 ? tables.map(link) : h("p", { class: "muted" }, "No tables"))));
}

/**
 * @param {Keyspace} keyspace
 * @param {Table} table
 * @param {string} definition
 */
function describe(keyspace, table, definition) {
  const factors = Object.entries(keyspace.factors).map(([place, n]) => (place === "replication_factor" ? n : `${n} in ${place}`));
  const links = [
    h("a", { class: "button quiet", href: addressOf("sizes", table) }, "Partition sizes"),
    queryButton("Query", `SELECT * FROM ${table.quoted};`),
  ];
  return [
    card([`${table.keyspace}.${table.table}`, table.base && tag(`view of ${table.base}`)], links,
      table.comment && h("p", { class: "remark" }, table.comment),
      grid("Columns", [th("Column"), th("Type"), th("Notes")], table.columns.map(columnRow))),
    tiles([
      ["Replicas", [factors.join(", ") || "0", h("small", {}, keyspace.strategy)]],
      ["Default TTL", table.defaultTTL ? period(table.defaultTTL) : "None"],
      ["Tombstones stay for", period(table.gcGraceSeconds)],
    ]),
    keyspace.types.length > 0 && card(`Types in ${keyspace.name}`, null,
      grid("Types", [th("Type"), th("Fields")], keyspace.types.map(({ name, fields }) =>
        h("tr", {}, h("td", { class: "mono" }, name), h("td", { class: "mono" }, fields.map((f) => `${f.name} ${f.type}`).join(", ")))))),
    keyspace.functions.length > 0 && card(`Functions and aggregates in ${keyspace.name}`, null, cqlBlock(keyspace.functions.join("\n\n"))),
    card("Definition", copyButton(definition), cqlBlock(definition)),
  ];
}

/** @param {Column} column */
const columnRow = (column) =>
  h("tr", {},
    h("td", { class: "mono" }, column.name),
    h("td", { class: "mono muted" }, column.type),
    h("td", {}, h("div", { class: "tags" },
      column.kind === "partition_key" && tag("partition key", "accent"),
      column.kind === "clustering" && tag(`clustering, ${column.order}ending`, "info"),
      column.kind === "static" && tag("static"),
      column.indexes.map((index) => tag(`index ${index}`)),
      column.mask && tag(column.mask, "warning"))));
