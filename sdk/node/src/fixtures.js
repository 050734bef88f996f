"use strict";
// Ties a server or a cluster, and a client, to a test runner's hooks.

const { startCluster } = require("./cluster.js");
const { connect, recycle } = require("./driver.js");
const { defaultStartTimeoutMs } = require("./options.js");
const { start } = require("./server.js");

/** @import { Client } from "cassandra-driver" */
/** @import * as api from "./api.js" */
/** @import { Cluster } from "./cluster.js" */
/** @import { Server } from "./server.js" */

/** A hook outlasts the start, so that a slow start is reported with its log and not as the runner's timeout. */
const hookMarginMs = 10_000;

/** @type {typeof api.useCassd} */
function useCassd(runner, { client: clientOptions, ...options } = {}) {
  const hooks = hooksOf(runner, options);
  /** @type {Server | undefined} */
  let server;
  /** @type {Client | undefined} */
  let client;
  let isLost = false;

  async function closeClient() {
    await client?.shutdown();
    client = undefined;
  }

  /**
   * A server that has died or stopped answering fails one test, and the remaining tests get another.
   * @param {Promise<void> | undefined} control
   */
  async function watch(control) {
    try {
      await control;
    } catch (error) {
      isLost = true;
      throw error;
    }
  }

  async function prepare() {
    if (server && !isLost) {
      await watch(server.reset());
    } else {
      await closeClient();
      await server?.close();
      isLost = false;
      server = undefined;
      server = await start({ ...options, datacenter: options.datacenter ?? clientOptions?.localDataCenter });
      await server.clearFindings();
    }
    if (client && !recycle(client, clientOptions?.keyspace)) await closeClient();
    client ??= await connect(server.clientOptions(clientOptions));
  }

  hooks.beforeAll(prepare);
  hooks.beforeEach(refuseOverlap(prepare));
  hooks.afterEach(() => watch(server?.requireRunning()));
  hooks.afterAll(async () => {
    await closeClient();
    await server?.close();
  });
  return {
    get client() {
      return started(client);
    },
    get server() {
      return started(server);
    },
  };
}

/** @type {typeof api.useCluster} */
function useCluster(runner, { client: clientOptions, ...options } = {}) {
  const hooks = hooksOf(runner, options);
  /** @type {Cluster | undefined} */
  let cluster;
  /** @type {Client | undefined} */
  let client;

  async function close() {
    await client?.shutdown();
    await cluster?.close();
    client = undefined;
    cluster = undefined;
  }

  // A cluster has no checkpoints, so only a new one is clean. The old one stays until now, for users' own afterEach hooks.
  hooks.beforeEach(refuseOverlap(async () => {
    await close();
    cluster = await startCluster(options);
    client = await connect(cluster.clientOptions(clientOptions));
    cluster.follower = client;
  }));
  hooks.afterEach(async () => cluster?.requireRunning());
  hooks.afterAll(close);
  return {
    get client() {
      return started(client);
    },
    get cluster() {
      return started(cluster);
    },
  };
}

/**
 * Gives every runner's hooks one form. An action must declare no parameter, which Jest would take for a `done` callback.
 * @param {api.Runner} runner
 * @param {api.CommonOptions} options
 * @returns {Record<"beforeAll" | "afterAll" | "beforeEach" | "afterEach", api.Hook>}
 */
function hooksOf(runner, { startTimeout = defaultStartTimeoutMs }) {
  if (typeof runner?.beforeEach !== "function") {
    throw new TypeError('cassd: the first argument must be the test runner: the module "vitest", "@jest/globals" or "node:test"');
  }
  if (!("beforeAll" in runner)) {
    return { beforeAll: runner.before, afterAll: runner.after, beforeEach: runner.beforeEach, afterEach: runner.afterEach };
  }
  const timeout = startTimeout + hookMarginMs;
  return {
    beforeAll: (action) => runner.beforeAll(action, timeout),
    afterAll: (action) => runner.afterAll(action, timeout),
    beforeEach: (action) => runner.beforeEach(action, timeout),
    afterEach: (action) => runner.afterEach(action, timeout),
  };
}

/**
 * Concurrent tests would erase each other's rows. They show themselves by being prepared at the same time.
 * @param {() => Promise<void>} prepare
 */
function refuseOverlap(prepare) {
  let isPreparing = false;
  return async () => {
    if (isPreparing) throw new Error("cassd: concurrent tests cannot share a fixture; let each call start() for a server of its own");
    isPreparing = true;
    try {
      await prepare();
    } finally {
      isPreparing = false;
    }
  };
}

/**
 * @template T
 * @param {T | undefined} part
 */
function started(part) {
  if (part === undefined) throw new Error("cassd is not running: read the fixture's properties inside a test or a hook");
  return part;
}

module.exports = { useCassd, useCluster };
