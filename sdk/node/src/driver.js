"use strict";
// What the package knows about cassandra-driver.

const { setTimeout: sleep } = require("node:timers/promises");

const { Client, policies } = require("cassandra-driver");

/** @import { ClientOptions } from "cassandra-driver" */
/** @import { Endpoint } from "./process.js" */
/** @typedef {ClientOptions["credentials"]} Credentials */

/** The driver sends a login only to a server that asks for one. */
const firstLogin = { username: "cassandra", password: "cassandra" };
const reconnectionDelayMs = 50;
const reconnectionWaitMs = 3000;

/**
 * @param {readonly Endpoint[]} nodes
 * @param {Credentials} credentials
 * @param {ClientOptions} options
 * @returns {ClientOptions}
 */
function clientOptions(nodes, credentials, options = {}) {
  return {
    localDataCenter: nodes[0].datacenter,
    credentials: credentials ?? firstLogin,
    // By default the driver heeds a restore's schema events after a second, which is many tests later.
    refreshSchemaDelay: 0,
    ...options,
    policies: { reconnection: new policies.reconnection.ConstantReconnectionPolicy(reconnectionDelayMs), ...options.policies },
    // These come last, so that an application's own options cannot lead a test to production.
    contactPoints: nodes.map(({ host, port }) => `${host}:${port}`),
    protocolOptions: { ...options.protocolOptions, port: nodes[0].port },
    cloud: undefined,
  };
}

/** @param {ClientOptions} options */
async function connect(options) {
  const client = new Client(options);
  // When the driver loses its last connection, it replaces a Host and forgets to shut the old one down. That one would
  // go on reconnecting after the client's shutdown, and keep Node alive, as would one that is added too late.
  client.on("hostRemove", (host) => host.shutdown(true));
  client.on("hostAdd", (host) => {
    if (/** @type {any} */ (client).isShuttingDown) host.shutdown(false);
  });
  await client.connect();
  return client;
}

/**
 * Connects to one node alone, for the tables of system_cassd. While it is idle, the client does not keep Node alive.
 * @param {Endpoint} node
 * @param {Credentials} credentials
 */
async function connectForControls(node, credentials) {
  const { AllowListPolicy, RoundRobinPolicy } = policies.loadBalancing;
  const client = await connect(clientOptions([node], credentials, {
    isMetadataSyncEnabled: false,
    policies: {
      loadBalancing: new AllowListPolicy(new RoundRobinPolicy(), [`${node.host}:${node.port}`]),
      // A second try could move the clock twice.
      retry: new policies.retry.FallthroughRetryPolicy(),
    },
    pooling: { heartBeatInterval: 0 },
    protocolOptions: { maxVersion: 4 },
    socketOptions: { readTimeout: 60_000 },
  }));
  // The driver has no unref of its own. A request under way still keeps Node alive, by the timer of its readTimeout.
  for (const host of /** @type {any[]} */ (client.hosts.values())) {
    host._healthResponseCountTimer?.unref?.();
    for (const connection of host.pool.connections) connection.netClient.unref();
  }
  return client;
}

/**
 * Makes a client forget the last test, and says whether it could. It cannot if it was shut down, lost a connection
 * or changed its keyspace: the driver does not know which of its connections a USE went to.
 * @param {Client} client
 * @param {string | undefined} keyspace
 */
function recycle(client, keyspace) {
  const state = client.getState();
  const isConnected = client.hosts.values().every((host) => host.isUp() && state.getOpenConnections(host) > 0);
  if (!isConnected || client.keyspace !== keyspace) return false;
  // The next test may prepare the same text on a table with other types.
  client.metadata.clearPrepared();
  return true;
}

/**
 * Waits until the client takes the nodes to be up. It gives up in silence, because a user's policy may reconnect slowly.
 * @param {Client} client
 * @param {Endpoint[]} nodes
 */
async function waitUntilUp(client, nodes) {
  const isDown = () => nodes.some(({ host, port }) => client.hosts.get(`${host}:${port}`)?.isUp() === false);
  for (let waitedMs = 0; waitedMs < reconnectionWaitMs && isDown(); waitedMs += reconnectionDelayMs) await sleep(reconnectionDelayMs);
}

module.exports = { clientOptions, connect, connectForControls, recycle, waitUntilUp };
