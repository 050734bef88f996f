// The address after # names a view and what it shows. Opening one only ever reads, since any web page can link to it.

/** @import { Status, TableName } from "./api.js" */

/**
 * @typedef {object} Visit
 * @property {URLSearchParams} params
 * @property {AbortSignal} signal Ends when the view is left.
 * @property {Status} status
 */

/**
 * @param {string} view
 * @param {TableName} [name]
 * @param {string[]} [key]
 */
export function addressOf(view, name, key = []) {
  if (!name) return `#/${view}`;
  return `#/${view}?${new URLSearchParams([["keyspace", name.keyspace], ["table", name.table], ...key.map((part) => ["key", part])])}`;
}

export function currentRoute() {
  const [view, search] = location.hash.slice(2).split("?");
  return { view, params: new URLSearchParams(search) };
}

/**
 * Shows an address, afresh if it is the current one.
 * @param {string} address
 */
export function go(address) {
  if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}
