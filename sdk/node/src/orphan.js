"use strict";
// A runner that is killed leaves its worker processes running their tests, and so their servers would stay too.

const { clearInterval, setInterval } = require("node:timers");

const watchIntervalMs = 250;

/** Jest and Vitest also set their variables when tests run in the runner's own process, whose parent is free to leave. */
function isWorkerProcess() {
  const { JEST_WORKER_ID, NODE_TEST_CONTEXT, VITEST_WORKER_ID } = process.env;
  return Boolean(NODE_TEST_CONTEXT || (process.connected && (JEST_WORKER_ID || VITEST_WORKER_ID)));
}

/** @param {number} pid */
function exists(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code !== "ESRCH";
  }
}

const runnerPid = isWorkerProcess() ? process.ppid : undefined;

/**
 * Calls the action if the runner ends before the promise resolves.
 * @param {Promise<void>} until
 * @param {() => void} action
 */
function whenOrphaned(until, action) {
  if (runnerPid === undefined) return;
  const timer = setInterval(() => {
    if (exists(runnerPid)) return;
    clearInterval(timer);
    action();
  }, watchIntervalMs);
  timer.unref();
  until.then(() => clearInterval(timer));
}

module.exports = { whenOrphaned };
