"use strict";

const { clientOptions } = require("./driver.js");
const { Node } = require("./node.js");
const { commonFlags, commonOptionNames, durationText, pathOf, refuseUnknown } = require("./options.js");
const { Process } = require("./process.js");

/** @import { ClientOptions } from "cassandra-driver" */
/** @import * as api from "./api.js" */
/** @import { Credentials } from "./driver.js" */
/** @import { Endpoint } from "./process.js" */

/** The docs give this name, so that users can replace the clean state. */
const cleanCheckpoint = "cassd-clean";

/** @param {api.ServerOptions} options */
async function start(options = {}) {
  refuseUnknown(options, [...commonOptionNames, "datacenter", "anyReplication", "config"]);
  const { datacenter, anyReplication = true, config } = options;
  const flags = ["--memory"];
  if (anyReplication) flags.push("--any-replication");
  if (datacenter !== undefined) flags.push(`--dc=${datacenter}`);
  if (config !== undefined) flags.push(`--config=${pathOf(config)}`);

  const process = new Process([...flags, ...commonFlags(options)]);
  try {
    const server = new Server(process, await process.ready(options.startTimeout), options.credentials);
    await server.checkpoint(cleanCheckpoint);
    return server;
  } catch (error) {
    await process.close();
    throw error;
  }
}

/** @implements {api.Server} */
class Server extends Node {
  #process;
  #credentials;

  /**
   * @param {Process} process
   * @param {Endpoint} endpoint
   * @param {Credentials} credentials
   */
  constructor(process, endpoint, credentials) {
    super(process, endpoint, credentials);
    this.#process = process;
    this.#credentials = credentials;
  }

  get log() {
    return this.#process.log;
  }

  /** @param {ClientOptions} [options] */
  clientOptions(options) {
    return clientOptions([this], this.#credentials, options);
  }

  /** @param {string} name */
  async checkpoint(name) {
    await this.execute("INSERT INTO system_cassd.checkpoints (name) VALUES (?)", [name]);
  }

  /** @param {string} name */
  async restore(name) {
    await this.execute("UPDATE system_cassd.control SET value = ? WHERE name = 'restore'", [name]);
  }

  /** @param {string} name */
  async dropCheckpoint(name) {
    await this.execute("DELETE FROM system_cassd.checkpoints WHERE name = ?", [name]);
  }

  /** @param {api.Duration} duration */
  async advanceClock(duration) {
    await this.execute("UPDATE system_cassd.control SET value = ? WHERE name = 'advance_clock'", [durationText(duration)]);
  }

  async reset() {
    // The faults go first, so that the restore undoes or ends every request that they were delaying.
    await this.execute("TRUNCATE system_cassd.faults");
    await this.restore(cleanCheckpoint);
    await this.clearFindings();
  }

  async close() {
    await this.disconnect();
    await this.#process.close();
  }
}

module.exports = { Server, start };
