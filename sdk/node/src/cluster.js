"use strict";

const { clientOptions, waitUntilUp } = require("./driver.js");
const { Node } = require("./node.js");
const { commonFlags, commonOptionNames, refuseUnknown } = require("./options.js");
const { Process } = require("./process.js");

/** @import { Client, ClientOptions } from "cassandra-driver" */
/** @import * as api from "./api.js" */
/** @import { Credentials } from "./driver.js" */
/** @import { Endpoint } from "./process.js" */

/** @param {api.ClusterOptions} options */
async function startCluster(options = {}) {
  refuseUnknown(options, [...commonOptionNames, "nodes", "datacenters"]);
  const { nodes, datacenters } = options;
  const flags = ["cluster"];
  if (nodes !== undefined) flags.push(`--nodes=${nodes}`);
  if (datacenters !== undefined) flags.push(`--dcs=${Object.entries(datacenters).map(([name, count]) => `${name}=${count}`).join(",")}`);

  const process = new Process([...flags, ...commonFlags(options)]);
  try {
    const ready = await process.ready(options.startTimeout);
    return new Cluster(process, ready.nodes, options.credentials);
  } catch (error) {
    await process.close();
    throw error;
  }
}

async function refuseServerControl() {
  throw new Error("cassd: a cluster has no checkpoints and no clock; a single server has them");
}

/** @implements {api.Cluster} */
class Cluster {
  #process;
  #credentials;
  /** Settles when the last order has been answered. */
  #lastOrder = Promise.resolve();
  /** @type {Client | undefined} A fixture's client, for which a restart waits. */
  follower;

  // The types leave these out. They are for callers in plain JavaScript.
  checkpoint = refuseServerControl;
  restore = refuseServerControl;
  dropCheckpoint = refuseServerControl;
  advanceClock = refuseServerControl;
  reset = refuseServerControl;

  /**
   * @param {Process} process
   * @param {Endpoint[]} endpoints
   * @param {Credentials} credentials
   */
  constructor(process, endpoints, credentials) {
    this.nodes = endpoints.map((endpoint) => new Node(process, endpoint, credentials));
    this.#process = process;
    this.#credentials = credentials;
  }

  get log() {
    return this.#process.log;
  }

  /** @param {ClientOptions} [options] */
  clientOptions(options) {
    return clientOptions(this.nodes, this.#credentials, options);
  }

  /** @param {number[]} nodes */
  async stop(...nodes) {
    const names = this.#namesOf(nodes);
    await this.#inTurn(async () => {
      await Promise.all(nodes.map((n) => this.nodes[n].disconnect()));
      await this.#process.obey(`stop ${names}`);
    });
  }

  /** @param {number[]} nodes */
  async restart(...nodes) {
    await this.#order(`start ${this.#namesOf(nodes)}`);
    if (this.follower) await waitUntilUp(this.follower, nodes.map((n) => this.nodes[n]));
  }

  /** @param {number[]} nodes */
  async partition(...nodes) {
    await this.#order(`partition ${this.#namesOf(nodes)}`);
  }

  async heal() {
    await this.#order("heal");
  }

  /** Rejects, with the log, if the process has ended, even if Node has not yet heard of that. */
  async requireRunning() {
    await this.#order("status");
  }

  async close() {
    await Promise.all(this.nodes.map((node) => node.disconnect()));
    await this.#process.close();
  }

  /** @param {string} order */
  #order(order) {
    return this.#inTurn(() => this.#process.obey(order));
  }

  /** @param {() => Promise<void>} action */
  #inTurn(action) {
    const done = this.#lastOrder.then(action);
    this.#lastOrder = done.catch(() => {});
    return done;
  }

  /**
   * The command numbers its nodes from 1.
   * @param {number[]} nodes
   */
  #namesOf(nodes) {
    if (nodes.length === 0 || !nodes.every((n) => Number.isInteger(n) && n >= 0 && n < this.nodes.length)) {
      throw new RangeError(`cassd: expected one or more nodes from 0 to ${this.nodes.length - 1}, but got ${JSON.stringify(nodes)}`);
    }
    return nodes.map((n) => n + 1).join(" ");
  }
}

module.exports = { Cluster, startCluster };
