// Reads sstabledump's JSON.

/**
 * @typedef {{marked_deleted?: string, local_delete_time: string}} Deletion
 * @typedef {{tstamp?: string, ttl?: number, expires_at?: string, expired?: boolean}} Stamp
 * @typedef {Stamp & {name: string, path?: string[], value?: unknown, deletion_info?: Deletion}} Cell
 * @typedef {{type: "inclusive" | "exclusive", clustering?: unknown[], deletion_info: Deletion}} Bound
 * @typedef {{type: string, clustering?: unknown[], liveness_info?: Stamp, deletion_info?: Deletion, cells?: Cell[],
 *   start?: Bound, end?: Bound}} Entry A row, the static row, or one or both ends of range tombstones.
 * @typedef {{partition: {deletion_info?: Deletion}, rows: Entry[], truncated?: boolean}} Partition
 */

/** @type {JSON & {rawJSON?: (source: string) => unknown}} */
const json = JSON;

/**
 * A number that a double would alter keeps its digits, in the browsers that can.
 * @param {string} _
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_, value, context) {
  const isAltered = typeof value === "number" && context?.source !== undefined && context.source !== String(value);
  return isAltered ? json.rawJSON?.(context.source ?? "") : value;
}

/**
 * @param {string} text
 * @returns {Partition | undefined}
 */
export const readDump = (text) => JSON.parse(text, keepDigits)[0];

/** @param {unknown} value */
export const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @typedef {"partition" | "range" | "row" | "cell" | "collection" | "expired"} Kind */

/**
 * @param {Cell} cell
 * @returns {Kind | undefined} Its kind of tombstone, unless it is alive.
 */
export function kindOf(cell) {
  if (cell.deletion_info) return cell.deletion_info.marked_deleted ? "collection" : "cell";
  return cell.expired ? "expired" : undefined;
}

/**
 * Lists a partition's tombstones by their kinds.
 * @param {Partition} stored
 */
export const tombstonesOf = ({ partition, rows }) => [
  partition.deletion_info && "partition",
  ...rows.flatMap((entry) => [
    entry.start && "range",
    entry.deletion_info && "row",
    entry.liveness_info?.expired && !entry.cells?.some((cell) => cell.expired) && "expired",
    ...(entry.cells ?? []).map(kindOf),
  ]),
].filter(Boolean);
