// Run it through sdk/node/bench.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { Client, policies } from "cassandra-driver";
import { start, useCassd } from "cassd";

const [cassandra, username = "cassandra", password = "cassandra"] = process.argv.slice(2);
const testCount = Number(process.env.TESTS ?? 200);
const startCount = Math.min(testCount, 9);

/** @param {number[]} times */
const median = (times) => times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];

/** @param {() => Promise<unknown>} action */
async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

/** @param {Client} client */
async function smallTest(client) {
  const count = "SELECT count(*) FROM cassd_node_bench.orders WHERE customer = 1";
  assert.equal(Number((await client.execute(count, [], { prepare: true })).first().count), 0);
  for (let id = 0; id < 10; id++) {
    await client.execute("INSERT INTO cassd_node_bench.orders (customer, id, item) VALUES (1, ?, 'tea')", [id], { prepare: true });
  }
  assert.equal(Number((await client.execute(count, [], { prepare: true })).first().count), 10);
}

async function measureStart() {
  const server = await start({ init: "schema.cql" });
  const running = JSON.stringify({ contactPoints: [`${server.host}:${server.port}`], localDataCenter: server.datacenter });
  /** @param {string[]} args */
  const firstQuery = (...args) => Number(execFileSync(process.execPath, ["first-query.mjs", ...args], { encoding: "utf8" }));
  const pairs = Array.from({ length: startCount }, () => [firstQuery(), firstQuery(running)]);
  await server.close();
  const whole = median(pairs.map((pair) => pair[0]));
  const driver = median(pairs.map((pair) => pair[1]));
  console.log(`first query: ${whole.toFixed(0)} ms from nothing, ${driver.toFixed(0)} ms on a running server (medians of ${startCount})`);
  console.log(`beyond the driver's own: ${(whole - driver).toFixed(0)} ms (target: under 150)`);
}

// The fixture's own hooks are called as a runner would call them, so all that it does for a test is counted.
async function measureCassd() {
  /** @type {Record<string, () => Promise<void>>} */
  const hooks = {};
  /** @type {(name: string) => import("cassd").Hook} */
  const keep = (name) => (action) => (hooks[name] = action);
  const runner = { before: keep("before"), after: keep("after"), beforeEach: keep("beforeEach"), afterEach: keep("afterEach") };
  const db = useCassd(runner, { init: "schema.cql" });
  await hooks.before();
  /** @type {number[]} */
  const cleanings = [];
  const total = await timed(async () => {
    for (let i = 0; i < testCount; i++) {
      const before = await timed(hooks.beforeEach);
      await smallTest(db.client);
      cleanings.push(before + (await timed(hooks.afterEach)));
    }
  });
  await hooks.after();
  console.log(`clean state: ${median(cleanings).toFixed(2)} ms a test (median; target: under 5)`);
  console.log(`${testCount} tests on cassd: ${total.toFixed(0)} ms`);
  return total;
}

async function measureCassandra() {
  const loadBalancing = new policies.loadBalancing.RoundRobinPolicy();
  const client = new Client({ contactPoints: [cassandra], credentials: { username, password }, policies: { loadBalancing } });
  const [createKeyspace, createTable] = readFileSync("schema.cql", "utf8").split("\n");
  // If the keyspace exists, it is not ours to drop.
  await client.execute(createKeyspace);
  try {
    await client.execute(createTable);
    return await timed(async () => {
      for (let i = 0; i < testCount; i++) {
        await client.execute("TRUNCATE cassd_node_bench.orders");
        await smallTest(client);
      }
    });
  } finally {
    await client.execute("DROP KEYSPACE cassd_node_bench");
    await client.shutdown();
  }
}

await measureStart();
const onCassd = await measureCassd();
if (cassandra) {
  const onCassandra = await measureCassandra();
  const ratio = (onCassandra / onCassd).toFixed(1);
  console.log(`${testCount} tests on Cassandra with TRUNCATE: ${onCassandra.toFixed(0)} ms, ${ratio} times as long`);
}
