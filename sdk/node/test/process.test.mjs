import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { start, startCluster, useCassd, useCluster } from "cassd";

import { eventually, isRunning, manualRunner, serverPid, startNode } from "./helpers.cjs";

function setVariable(t, name, value) {
  process.env[name] = value;
  t.after(() => delete process.env[name]);
}

test("the command is installed", () => {
  assert.match(execFileSync("node_modules/.bin/cassd", ["--help"], { encoding: "utf8" }), /--test-controls/);
});

test("a failed start is reported with the log", async () => {
  writeFileSync("-a bad $(one).cql", "CREATE TABLE nowhere.t (k int PRIMARY KEY);");
  await assert.rejects(start({ init: "-a bad $(one).cql" }), /did not start: it exited with status[^]*nowhere/);
  await assert.rejects(startCluster({ args: ["--no-such-flag"] }), /did not start[^]*no-such-flag/);
});

test("CASSD_BINARY names the binary", async (t) => {
  setVariable(t, "CASSD_BINARY", "./missing");
  await assert.rejects(start(), /could not be run.*missing ENOENT/);
});

test("a start that hangs is given up", async (t) => {
  writeFileSync("hanging", "#!/bin/sh\nexec sleep 60\n", { mode: 0o755 });
  setVariable(t, "CASSD_BINARY", "./hanging");
  await assert.rejects(start({ startTimeout: 50 }), /did not start within 50 ms/);
});

test("a developer's variables do not reach the server", async (t) => {
  setVariable(t, "CASSANDRA_DC", "elsewhere");
  const server = await start();
  t.after(() => server.close());
  assert.equal(server.datacenter, "datacenter1");
});

test("close waits for the end, and may be repeated", async () => {
  const server = await start();
  const pid = serverPid();
  await server.close();
  assert.ok(!isRunning(pid));
  await server.close();
  await assert.rejects(server.reset(), /exited with status 0/);
});

for (const opening of ["await cassd.start()", "(await cassd.startCluster()).nodes[1]"]) {
  test(`a forgotten close leaves nothing: ${opening}`, async () => {
    const script = `import * as cassd from "cassd"; import { serverPid } from "./test/helpers.cjs";
      const node = ${opening}; await node.findings(); console.log(serverPid());`;
    const { status, output } = await startNode(["--input-type=module", "--eval", script]).result;
    assert.equal(status, 0, output);
    assert.match(output, /^\d+\n$/);
    await eventually(() => !isRunning(Number(output)));
  });
}

for (const client of [{}, { localDataCenter: "eu-west" }]) {
  test(`production's keyspace needs no datacenter: ${JSON.stringify(client)}`, async (t) => {
    const { hooks, runner } = manualRunner();
    const db = useCassd(runner, { init: "migrations", client });
    t.after(hooks.after);
    await hooks.beforeEach();
    assert.equal((await db.client.execute("SELECT * FROM shop.carts")).rows.length, 0);
  });
}

for (const use of [useCassd, useCluster]) {
  test(`${use.name}: a death fails its test with the log, and the next test goes on`, async (t) => {
    const { hooks, runner } = manualRunner();
    const db = use(runner);
    t.after(hooks.after);
    await hooks.beforeEach();
    // The Go runtime prints its stacks and exits.
    process.kill(serverPid(), "SIGQUIT");
    await eventually(() => (db.server ?? db.cluster).log.includes("goroutine"));
    await assert.rejects(hooks.afterEach(), /exited with status 2[^]*goroutine/);
    await hooks.beforeEach();
    assert.equal((await db.client.execute("SELECT * FROM system.local")).rows.length, 1);
  });
}

test("a server that runs but cannot be reset is replaced too", async (t) => {
  const { hooks, runner } = manualRunner();
  const db = useCassd(runner);
  t.after(hooks.after);
  await hooks.beforeEach();
  await db.client.execute("TRUNCATE system_cassd.checkpoints");
  await assert.rejects(hooks.beforeEach(), /cassd-clean/);
  await hooks.beforeEach();
  await db.server.reset();
});
