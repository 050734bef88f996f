import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";

import { binaries, eventually, isRunning, startNode } from "./helpers.cjs";

const runners = {
  "Vitest's processes": { args: [binaries.vitest, "run", "in-vitest", "--pool=forks", "--no-color"], passed: /Tests +10 passed/ },
  "Vitest's threads": { args: [binaries.vitest, "run", "in-vitest", "--pool=vmThreads", "--no-color"], passed: /Tests +10 passed/ },
  // A limit on a worker's memory makes Jest use a worker even for one file.
  "Jest's processes": {
    args: [binaries.jest, "in-jest", "--workerIdleMemoryLimit=1GB", '--config={"transform":{},"testRegex":"spec.cjs"}', "--no-color"],
    passed: /Tests: +10 passed/,
  },
  "node:test": { args: ["--test", "--test-reporter=tap", "test/runners/in-node.cjs"], passed: /# pass 10/ },
};

for (const [name, { args, passed }] of Object.entries(runners)) {
  test(`${name}: no test affects the next`, async () => {
    const { status, output } = await startNode(args).result;
    assert.equal(status, 0, output);
    assert.match(output, passed);
  });

  test(`${name}: kill -9 of the runner ends the server`, async (t) => {
    const file = `${name.replace(/\W/g, "-")}.pids`;
    const { child } = startNode(args, { PIDS_FILE: file });
    await eventually(() => existsSync(file));
    const { worker, server } = JSON.parse(readFileSync(file, "utf8"));
    t.after(() => isRunning(worker) && process.kill(worker, "SIGKILL"));
    assert.ok(isRunning(server));
    child.kill("SIGKILL");
    await eventually(() => !isRunning(server));
  });
}

test("the types fit each runner", async () => {
  const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2023", "--types", "node"];
  const { status, output } = await startNode(["node_modules/typescript/bin/tsc", ...flags, "test/runners/types.mts"]).result;
  assert.equal(status, 0, output);
});
