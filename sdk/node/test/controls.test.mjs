import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import * as nodeTest from "node:test";
import { describe, test } from "node:test";

import { Client, policies, types } from "cassandra-driver";
import { start, useCassd, useCluster } from "cassd";

import { eventually, manualRunner } from "./helpers.cjs";

const init = new URL("../migrations", import.meta.url);
const insert = "INSERT INTO carts (customer, item) VALUES ('ada', 'tea')";
const countOf = async (client) => (await client.execute("SELECT * FROM carts")).rows.length;

class RetryWrites extends policies.retry.RetryPolicy {
  seen = [];
  onWriteTimeout(info, consistency, received, required) {
    this.seen.push([received, required]);
    return this.retryResult();
  }
}

describe("a server", () => {
  const retry = new RetryWrites();
  const client = { keyspace: "shop", contactPoints: ["127.0.0.1:1"], policies: { retry } };
  const db = useCassd(nodeTest, { init, datacenter: "eu-west", auth: true, client });

  test("a checkpoint's name is only a name", async () => {
    const name = "it's'; --";
    await db.client.execute(insert);
    await db.server.checkpoint(name);
    await db.server.reset();
    assert.equal(await countOf(db.client), 0);
    await db.server.restore(name);
    assert.equal(await countOf(db.client), 1);
    await db.server.dropCheckpoint(name);
    await assert.rejects(db.server.restore(name), /does not exist/);
  });

  test("a number is milliseconds", async () => {
    await db.client.execute(insert);
    await db.server.advanceClock(86_000_000);
    assert.equal(await countOf(db.client), 1);
    await db.server.advanceClock(401_000.5);
    assert.equal(await countOf(db.client), 0);
  });

  test("a fault drives the user's retry policy", async () => {
    const fault = await db.server.inject({ pattern: "'ada'", error: "write_timeout", times: 2, received: 1, required: 2 });
    await db.client.execute(insert, [], { isIdempotent: true });
    assert.deepEqual(retry.seen, [[1, 2], [1, 2]]);
    await fault.remove();
    assert.equal(await fault.hits(), 2);
  });

  test("a delayed write does not outlast a reset", async () => {
    const fault = await db.server.inject({ pattern: "INSERT", delay: "1m" });
    const writing = db.client.execute(insert).catch(() => {});
    await eventually(async () => (await fault.hits()) === 1);
    await db.server.reset();
    await writing;
    assert.equal(await countOf(db.client), 0);
    await assert.rejects(fault.hits(), /the fault is gone/);
  });

  test("findings fail a test unless they are known", async () => {
    await db.client.execute("SELECT * FROM carts WHERE item = 'tea' ALLOW FILTERING");
    const [{ rule, keyspace, table, hits }] = await db.server.findings();
    assert.deepEqual([rule, keyspace, table, hits], ["full-scan", "shop", "carts", 1]);
    await assert.rejects(db.server.requireNoFindings({ rule, table: "orders" }), /full-scan: SELECT/);
    await db.server.requireNoFindings(rule);
    await db.server.requireNoFindings({ rule, keyspace, table });
  });

  test("logins are required", async () => {
    const stranger = new Client(db.server.clientOptions({ credentials: { username: "cassandra", password: "wrong" } }));
    await assert.rejects(stranger.connect(), /password are incorrect/);
  });

  test("mistakes are named", async () => {
    await assert.rejects(db.server.inject({ pattern: "carts", eror: "overloaded" }), /no option "eror"/);
    await assert.rejects(db.server.inject({ pattern: "carts", error: "timeout" }), /timeout/);
    await assert.rejects(db.server.advanceClock("soon"), /soon/);
    await assert.rejects(start({ dc: "eu-west" }), /no option "dc"/);
    assert.throws(() => useCassd({ init }), /must be the test runner/);
  });
});

test("a client lasts until a USE, and the clean state can be replaced", async (t) => {
  const { hooks, runner } = manualRunner();
  const db = useCassd(runner, { init, datacenter: "eu-west", client: { keyspace: "shop" } });
  t.after(hooks.after);
  assert.throws(() => db.client, /inside a test/);
  await hooks.before();
  const { client } = db;
  await client.execute(insert);
  await db.server.checkpoint("cassd-clean");
  await hooks.beforeEach();
  assert.equal(db.client, client);
  await client.execute("USE system");
  await hooks.beforeEach();
  assert.equal(await countOf(db.client), 1);
  const [first, second] = await Promise.allSettled([hooks.beforeEach(), hooks.beforeEach()]);
  assert.equal(first.status, "fulfilled");
  assert.match(second.reason.message, /concurrent tests/);
});

test("anyReplication can be switched off, and config is read", async (t) => {
  writeFileSync("named.yaml", "cluster_name: Named\n");
  const server = await start({ init, datacenter: "eu-west", anyReplication: false, config: "named.yaml" });
  const client = new Client(server.clientOptions({ keyspace: "shop" }));
  t.after(() => client.shutdown().then(() => server.close()));
  assert.equal((await client.execute("SELECT cluster_name FROM system.local")).first().cluster_name, "Named");
  await assert.rejects(client.execute(insert, [], { consistency: types.consistencies.quorum }), /Not enough replicas/);
});

describe("a cluster", () => {
  const db = useCluster(nodeTest, { init, datacenters: { "eu-west": 3 }, client: { keyspace: "shop" } });
  const insertAtAll = () => db.client.execute(insert, [], { consistency: types.consistencies.all });

  test("nodes stop, restart, part and heal", async () => {
    await db.cluster.nodes[0].findings();
    await db.cluster.stop(0);
    await assert.rejects(insertAtAll(), /Not enough replicas/);
    await db.cluster.restart(0);
    assert.ok(db.client.hosts.values().every((host) => host.isUp()));
    await insertAtAll();
    await db.cluster.nodes[0].findings();
    await db.cluster.partition(1);
    await assert.rejects(insertAtAll(), /Not enough replicas/);
    await db.cluster.heal();
    await insertAtAll();
    await Promise.all([db.cluster.stop(1), db.cluster.stop(2)]);
    await assert.rejects(db.cluster.nodes[2].findings(), /ECONNREFUSED/);
  });

  test("the next test has every node, and each has its own faults", async () => {
    assert.equal(await countOf(db.client), 0);
    await insertAtAll();
    const { host, port } = db.cluster.nodes[1];
    const fault = await db.cluster.nodes[1].inject({ pattern: "carts", error: "invalid" });
    for (const coordinator of db.client.hosts.values()) {
      const writing = db.client.execute(insert, [], { host: coordinator });
      await (coordinator.address === `${host}:${port}` ? assert.rejects(writing, /injected/) : writing);
    }
    assert.equal(await fault.hits(), 1);
    await assert.rejects(db.cluster.stop(3), /from 0 to 2/);
    await assert.rejects(db.cluster.stop("1\nheal"), /from 0 to 2/);
    await assert.rejects(db.cluster.advanceClock("1h"), /no checkpoints and no clock/);
  });
});
