const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");

const binaries = { vitest: "node_modules/vitest/vitest.mjs", jest: "node_modules/jest/bin/jest.js" };

// Starts Node with these arguments. A nested node:test must not take itself for a worker of this one.
function startNode(args, env = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, NODE_TEST_CONTEXT: undefined, ...env }, timeout: 40_000 });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  return { child, result: once(child, "close").then(([status]) => ({ status, output })) };
}

// The ID of the one server that this process has started.
function serverPid() {
  return Number(execFileSync("pgrep", ["-x", "-P", String(process.pid), "cassd"], { encoding: "utf8" }));
}

// A zombie has ended, though nothing may be there to reap it.
function isRunning(pid) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).trim().startsWith("Z");
  } catch {
    return false;
  }
}

async function eventually(condition) {
  for (const deadline = Date.now() + 20_000; !(await condition()); await new Promise((resolve) => setTimeout(resolve, 25))) {
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
  }
}

// Runs a fixture's hooks by hand, so that a test can see them fail.
function manualRunner() {
  const hooks = {};
  const runner = Object.fromEntries(["before", "after", "beforeEach", "afterEach"].map((name) => [name, (hook) => (hooks[name] = hook)]));
  return { hooks, runner };
}

module.exports = { binaries, eventually, isRunning, manualRunner, serverPid, startNode };
