// The server's routes, with the types of what they take and give.

/** @typedef {{keyspace: string, table: string}} TableName */
/** @typedef {TableName & {key: string[]}} PartitionName */
/** @typedef {{name: string, type: string}} Field */
/**
 * @typedef {{cluster: string, address: string, isServing: boolean, isProxy: boolean, trouble: string, role: string,
 *   seesAll: boolean, advise: string, findings: number}} Status
 * @typedef {TableName & {rule: string, statement: string, isAboutTable: boolean, problem: string, remedy: string,
 *   hits: number}} Finding
 * @typedef {{nanos: number, scanned: number, tombstones: number, returned: number, written: number, charge: number}} Cost
 * @typedef {Cost & {number: number, endedMilli: number, client: string, role: string, text: string, wasRun: boolean,
 *   isPrepared: boolean, isSystem: boolean, batchSize: number, error: string}} Statement
 * @typedef {Field & {quoted: string, kind: string, order: string, mask: string, indexes: string[]}} Column
 * @typedef {TableName & {quoted: string, base: string, comment: string, defaultTTL: number, gcGraceSeconds: number,
 *   columns: Column[]}} Table
 * @typedef {{name: string, strategy: string, factors: Record<string, string>, tables: Table[],
 *   types: {name: string, fields: Field[]}[], functions: string[]}} Keyspace
 * @typedef {{bytes: number, rows: number, tombstones: number}} Extent
 * @typedef {Extent & {buckets: number[], partitions: number, largest: (Extent & {key: string[], isCut: boolean})[],
 *   isSample: boolean, share: number, isMasked: boolean}} Sizes
 * @typedef {{id: string, address: string, datacenter: string, rack: string, isLocal: boolean, isUp: boolean,
 *   role: "" | "joining" | "leaving"}} Member
 * @typedef {{nodes: Member[], ranges: {token: string, owner: number}[]}} Ring
 * @typedef {{token: string, range: number, replicas: string[], wanted: number}} Placement
 * @typedef {{text: string, keyspace: string, pagingState: string | null}} Question
 * @typedef {Cost & {columns: Field[], rows: (string | null)[][], pagingState: string | null, warnings: string[],
 *   keyspace: string, change: string}} Answer
 */
/**
 * @typedef {{
 *   login: [{role: string, password: string}, string],
 *   logout: [null, unknown],
 *   status: [null, Status],
 *   findings: [null, Finding[]],
 *   "clear-findings": [null, unknown],
 *   statements: [null, {statements: Statement[], isSample: boolean, perSecond: number}],
 *   schema: [null, Keyspace[]],
 *   definition: [TableName, string],
 *   sizes: [TableName, Sizes],
 *   partition: [PartitionName, string],
 *   ring: [null, Ring],
 *   locate: [PartitionName, Placement],
 *   split: [string, {text: string, line: number}[]],
 *   query: [Question, Answer],
 * }} Routes
 */

export class Refusal extends Error {
  /**
   * @param {string} kind The server's name for it, or "unreachable".
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

const tokenKey = "token";

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {Routes[Route][0]} input
 * @param {AbortSignal} [signal]
 * @returns {Promise<Routes[Route][1]>}
 */
export async function call(route, input, signal) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.getItem(tokenKey)}` };
  const response = await fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(input), signal }).catch(() => {
    throw new Refusal("unreachable", "The node does not answer. Is cassd still running?");
  });
  if (response.headers.get("Content-Type") !== "application/json") throw new Refusal("server", await response.text());
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.kind, body.message);
  return body;
}

/**
 * @param {string} role
 * @param {string} password
 */
export async function logIn(role, password) {
  sessionStorage.setItem(tokenKey, await call("login", { role, password }));
}

/** Loads the page afresh, so that nothing of what this role saw or typed is left for the next. */
export async function logOut() {
  await call("logout", null).catch(() => null);
  sessionStorage.removeItem(tokenKey);
  location.replace(location.pathname);
}

/**
 * Runs a step after each pause until the signal ends it, but not while the tab is hidden. The frame reports a lost node.
 * @param {number} millis
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 */
export async function poll(millis, signal, step) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, millis));
    if (signal.aborted) return;
    try {
      if (!document.hidden) await step();
    } catch (error) {
      if (!(error instanceof Refusal) && !signal.aborted) throw error;
    }
  }
}
