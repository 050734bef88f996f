// Choosing a table, and a key in it.

import { call } from "./api.js";
import { h } from "./dom.js";
import { empty, notice } from "./parts.js";
import { addressOf, go } from "./route.js";
import { queryButton } from "./draft.js";

/** @import { Table, TableName } from "./api.js" */
/** @import { Visit } from "./route.js" */

/** The table follows the user from view to view. @type {TableName | undefined} */
let lastChosen;

/**
 * Finds the table that the address names, or else the last one shown, or else the first.
 * @param {Visit} visit
 */
export async function chooseTable({ params, signal }) {
  const keyspaces = await call("schema", null, signal);
  const tables = keyspaces.flatMap((keyspace) => keyspace.tables);
  /** @param {TableName | undefined} name */
  const find = (name) => tables.find((table) => table.keyspace === name?.keyspace && table.table === name.table);
  const asked = { keyspace: params.get("keyspace") ?? "", table: params.get("table") ?? "" };
  const named = find(asked);
  const table = named ?? find(lastChosen) ?? tables.at(0);
  lastChosen = table;
  const missing = asked.table && !named && notice("warning", "No such table", `${asked.keyspace}.${asked.table} does not exist.`);
  return { keyspaces, tables, table, key: named ? params.getAll("key") : [], missing };
}

export const noTables = () =>
  empty("schema", "No tables yet", "Start your application, load a schema with --init, or make a small example to look at.",
    queryButton("Try an example", example, "primary"));

export const example = `CREATE KEYSPACE IF NOT EXISTS example WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TABLE IF NOT EXISTS example.orders (customer text, id int, status text, PRIMARY KEY (customer, id));
INSERT INTO example.orders (customer, id, status) VALUES ('c-1', 1, 'paid');
INSERT INTO example.orders (customer, id, status) VALUES ('c-1', 2, null);
DELETE FROM example.orders WHERE customer = 'c-1' AND id > 5;
SELECT * FROM example.orders WHERE status = 'paid' ALLOW FILTERING;`;

/**
 * @param {string} view
 * @param {Table[]} tables
 * @param {Table} chosen
 */
export function tablePicker(view, tables, chosen) {
  const options = tables.map((table) => h("option", { selected: table === chosen }, `${table.keyspace}.${table.table}`));
  const picker = h("select", { id: "table" }, options);
  picker.addEventListener("change", () => go(addressOf(view, tables[picker.selectedIndex])));
  return h("label", { class: "field" }, h("span", {}, "Table"), picker);
}

/** @type {Record<string, string | undefined>} */
const hints = {
  timestamp: "2026-01-31 12:00:00Z", date: "2026-01-31", time: "12:00:00", blob: "0xcafe", boolean: "true",
  text: "Without quotes", ascii: "Without quotes",
};

/**
 * A form with a field for each column of the partition key.
 * @param {string} view
 * @param {Table[]} tables
 * @param {Table} table
 * @param {string[]} key
 * @param {string} action
 */
export function keyForm(view, tables, table, key, action) {
  const columns = table.columns.filter((column) => column.kind === "partition_key");
  const inputs = columns.map(({ type }, i) =>
    h("input", {
      id: `key-${i}`, value: key[i], class: "mono", autocomplete: "off", spellcheck: "false", "data-primary": i === 0,
      placeholder: type.includes("<") ? "As JSON" : hints[type],
    }));
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    // A field drops line breaks, so one that is untouched stands for the value that it was given.
    const parts = inputs.map((input, i) => (input.value === key[i]?.replace(/[\r\n]/g, "") ? key[i] : input.value));
    go(addressOf(view, table, parts));
  };
  return h("form", { class: "toolbar", submit },
    tablePicker(view, tables, table),
    columns.map((column, i) => h("label", { class: "field grow" }, h("span", {}, column.name, h("small", {}, column.type)), inputs[i])),
    h("button", { class: "primary", id: "look" }, action));
}
