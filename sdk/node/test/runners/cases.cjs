// The tests that every runner is given. Each leaves a mess, and each begins by checking that there is none.
const assert = require("node:assert/strict");
const { renameSync, writeFileSync } = require("node:fs");

const { serverPid } = require("../helpers.cjs");

const insert = "INSERT INTO shop.carts (customer, item) VALUES (?, ?)";
const messes = {
  rows: (db) => db.client.execute(insert, ["ada", "tea"], { prepare: true }),
  use: (db) => db.client.execute("USE shop"),
  fault: (db) => db.server.inject({ pattern: "carts", error: "overloaded" }),
  clock: (db) => db.server.advanceClock("10d"),
  finding: (db) => db.client.execute("SELECT * FROM shop.carts WHERE item = 'tea' ALLOW FILTERING"),
  "dropped keyspace": (db) => db.client.execute("DROP KEYSPACE shop"),
  "client shut down": (db) => db.client.shutdown(),
  async "broken connection"(db) {
    await db.server.inject({ pattern: "carts", error: "disconnect" });
    await assert.rejects(db.client.execute("SELECT * FROM shop.carts"));
  },
  async "other types under the same statement"(db) {
    await db.client.execute("DROP TABLE shop.carts");
    await db.client.execute("CREATE TABLE shop.carts (customer int PRIMARY KEY, item int)");
    db.client.metadata.clearPrepared();
    await db.client.execute(insert, [1, 2], { prepare: true });
  },
  nothing() {},
};

async function requireClean({ client, server }) {
  assert.deepEqual([...(await server.findings())], []);
  await assert.rejects(client.execute("SELECT * FROM carts"), /No keyspace has been specified/);
  assert.equal((await client.execute("SELECT * FROM shop.carts")).rows.length, 0);
  await client.execute(insert, ["bob", "jam"], { prepare: true });
  assert.equal((await client.metadata.getTable("shop", "carts")).clusteringKeys.length, 1);
  const { now } = (await client.execute("SELECT currentTimestamp() AS now FROM system.local")).first();
  assert.ok(now.getTime() - Date.now() < 60_000);
}

module.exports = (test, db) => {
  const { PIDS_FILE } = process.env;
  if (PIDS_FILE) {
    test("waits to be killed", async () => {
      writeFileSync(`${PIDS_FILE}.new`, JSON.stringify({ worker: process.pid, server: serverPid() }));
      renameSync(`${PIDS_FILE}.new`, PIDS_FILE);
      await new Promise((resolve) => setTimeout(resolve, 50_000));
    }, 60_000);
    return;
  }
  for (const [name, mess] of Object.entries(messes)) {
    test(`leaves ${name}`, async () => {
      await requireClean(db);
      await mess(db);
    });
  }
};
