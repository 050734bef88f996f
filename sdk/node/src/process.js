"use strict";

const { spawn } = require("node:child_process");
const path = require("node:path");
const readline = require("node:readline");
// Taken now, so that a test's fake timers do not replace them.
const { clearTimeout, setTimeout } = require("node:timers");

const { defaultStartTimeoutMs } = require("./options.js");
const { whenOrphaned } = require("./orphan.js");

/** @import { Socket } from "node:net" */
/** @typedef {{ host: string, port: number, datacenter: string }} Endpoint */

const maxLogLength = 64 * 1024;
const orderTimeoutMs = 60_000;
const closeTimeoutMs = 3000;
/** How much later than its sockets' closing a process's end may be reported. */
const endNoticeMs = 250;

function binary() {
  return process.env.CASSD_BINARY || path.join(__dirname, "..", "bin", process.platform === "win32" ? "cassd.exe" : "cassd");
}

/** A developer's variables must not redirect a test. */
function environment() {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(CASSD|CASSANDRA)_/i.test(name)));
}

/**
 * Resolves to undefined if the promise takes too long. Its timer keeps Node alive meanwhile.
 * @template T
 * @param {number} ms
 * @param {Promise<T>} promise
 * @returns {Promise<T | undefined>}
 */
function within(ms, promise) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/**
 * The cassd command, running. It ends when its standard input closes, as that does however Node ends.
 * It keeps Node alive only while a caller waits for it.
 */
class Process {
  /** The end of its standard error. */
  log = "";
  /** @type {string | undefined} How it ended, once it has. */
  outcome;
  /** @type {Promise<void>} Resolves when it has ended and its log is whole. */
  ended;
  #child;
  #lines;

  /** @param {string[]} args */
  constructor(args) {
    const child = spawn(binary(), args, { env: environment(), windowsHide: true });
    this.#child = child;
    this.ended = new Promise((resolve) => {
      child.on("error", (error) => {
        this.outcome ??= `could not be run (${error.message})`;
        resolve();
      });
      child.on("close", (status, signal) => {
        this.outcome ??= signal ? `was ended by ${signal}` : `exited with status ${status}`;
        resolve();
      });
    });
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.log = (this.log + text).slice(-maxLogLength);
    });
    // A write fails only if the process has ended, which the reader of the answer reports.
    child.stdin.on("error", () => {});
    this.#lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    whenOrphaned(this.ended, () => child.stdin.end());
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) /** @type {Socket} */ (pipe).unref();
  }

  /** @returns {Promise<Endpoint & { nodes: Endpoint[] }>} Only a cluster has `nodes`. */
  async ready(timeoutMs = defaultStartTimeoutMs) {
    const line = await this.#readLine(timeoutMs, "start");
    try {
      return JSON.parse(line);
    } catch {
      throw this.#failure(`printed ${JSON.stringify(line)} in place of its address`);
    }
  }

  /**
   * Sends a cluster one order, and waits for the answer. Orders must not overlap.
   * @param {string} order
   */
  async obey(order) {
    this.#child.stdin.write(`${order}\n`);
    for (;;) {
      const line = await this.#readLine(orderTimeoutMs, "answer");
      if (line === "ok") return;
      if (line.startsWith("error: ")) throw new Error(`cassd: ${line.slice("error: ".length)}`);
    }
  }

  requireRunning() {
    if (this.outcome !== undefined) throw this.#failure(this.outcome);
  }

  /** Call it after a connection has broken: it throws, with the log, if the cause is that the process has ended. */
  async requireSurvived() {
    await within(endNoticeMs, this.ended);
    this.requireRunning();
  }

  async close() {
    this.#child.stdin.end();
    await within(closeTimeoutMs, this.ended);
    if (this.outcome === undefined) await this.#kill();
  }

  async #kill() {
    this.#child.kill("SIGKILL");
    await within(closeTimeoutMs, this.ended);
  }

  /**
   * @param {number} timeoutMs
   * @param {string} task
   */
  async #readLine(timeoutMs, task) {
    const next = await within(timeoutMs, this.#lines.next());
    if (next === undefined) {
      await this.#kill();
      throw this.#failure(`did not ${task} within ${timeoutMs} ms`);
    }
    if (next.done) {
      await this.close();
      throw this.#failure(`did not ${task}: it ${this.outcome}`);
    }
    return next.value;
  }

  /** @param {string} event */
  #failure(event) {
    return new Error(this.log ? `cassd ${event}. Its log ends:\n${this.log}` : `cassd ${event}.`);
  }
}

module.exports = { Process };
