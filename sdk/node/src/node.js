"use strict";

const { errors } = require("cassandra-driver");

const { connectForControls } = require("./driver.js");
const { durationText, refuseUnknown } = require("./options.js");

/** @import { Client } from "cassandra-driver" */
/** @import * as api from "./api.js" */
/** @import { Credentials } from "./driver.js" */
/** @import { Endpoint, Process } from "./process.js" */

const faultOptionNames = ["pattern", "error", "delay", "times", "applied", "received", "required", "alive", "dataPresent"];

/**
 * The controls that a server and a cluster's node both have. They use a connection of their own, which nothing that
 * a test does to its client can disturb.
 * @implements {api.Node}
 */
class Node {
  #process;
  #credentials;
  /** @type {Promise<Client> | undefined} */
  #client;
  #faultCount = 0;

  /**
   * @param {Process} process
   * @param {Endpoint} endpoint
   * @param {Credentials} credentials
   */
  constructor(process, endpoint, credentials) {
    this.host = endpoint.host;
    this.port = endpoint.port;
    this.datacenter = endpoint.datacenter;
    this.#process = process;
    this.#credentials = credentials;
    // The driver would try to reconnect for ever.
    process.ended.then(() => this.disconnect());
  }

  /** @param {api.FaultOptions} fault */
  async inject(fault) {
    refuseUnknown(fault, faultOptionNames);
    const { pattern, error, delay, times, applied, received, required, alive, dataPresent } = fault;
    // The server tries faults in the order of their names.
    this.#faultCount += 1;
    const name = `node-${String(this.#faultCount).padStart(9, "0")}`;
    await this.execute(
      `INSERT INTO system_cassd.faults (name, pattern, error, delay, times, applied, received, required, alive, data_present)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      [name, pattern, error, delay === undefined ? undefined : durationText(delay), times, applied, received, required, alive, dataPresent],
    );
    return new Fault(this, name);
  }

  async findings() {
    const rows = await this.execute("SELECT rule, keyspace_name, table_name, statement, advice, hits FROM system_cassd.findings");
    return rows.map((row) => ({
      rule: row.rule,
      keyspace: row.keyspace_name,
      table: row.table_name,
      statement: row.statement,
      advice: row.advice,
      hits: Number(row.hits),
    }));
  }

  async clearFindings() {
    await this.execute("TRUNCATE system_cassd.findings");
  }

  /** @param {api.Known[]} known */
  async requireNoFindings(...known) {
    const accepted = known.map((each) => (typeof each === "string" ? { rule: each } : each));
    for (const each of accepted) refuseUnknown(each, ["rule", "keyspace", "table"]);
    const findings = await this.findings();
    const reports = findings
      .filter((found) => !accepted.some((each) => covers(each, found)))
      .map((found) => `\n\n${found.rule}: ${found.statement}\n${found.advice}`);
    if (reports.length > 0) throw new Error(`cassd has seen modelling mistakes:${reports.join("")}`);
  }

  /** Rejects, with the log, if the process has ended, even if Node has not yet heard of that. */
  async requireRunning() {
    await this.execute("SELECT name FROM system_cassd.faults LIMIT 1");
  }

  /**
   * @param {string} statement
   * @param {unknown[]} values
   */
  async execute(statement, values = []) {
    this.#process.requireRunning();
    try {
      this.#client ??= connectForControls(this, this.#credentials);
      const client = await this.#client;
      // A page size of 0 asks for all of the rows at once.
      const result = await client.execute(statement, values, { prepare: true, fetchSize: 0 });
      return result.rows;
    } catch (error) {
      const isRefusal = error instanceof errors.ResponseError || error instanceof TypeError;
      if (!isRefusal) {
        await this.disconnect();
        await this.#process.requireSurvived();
      }
      throw error;
    }
  }

  /** Closes the connection. The next control opens another. */
  async disconnect() {
    const connecting = this.#client;
    this.#client = undefined;
    // A failure to connect has gone to the control that needed the connection.
    const client = await connecting?.catch(() => undefined);
    await client?.shutdown();
  }
}

/** @implements {api.Fault} */
class Fault {
  #node;
  #name;
  /** @type {number | undefined} The count when it was removed, which the server forgets. */
  #finalHits;

  /**
   * @param {Node} node
   * @param {string} name
   */
  constructor(node, name) {
    this.#node = node;
    this.#name = name;
  }

  async hits() {
    const hits = this.#finalHits ?? (await this.#readHits());
    if (hits === undefined) throw new Error("cassd: the fault is gone, as it is after a reset or after its node has stopped");
    return hits;
  }

  async remove() {
    this.#finalHits ??= await this.#readHits();
    await this.#node.execute("DELETE FROM system_cassd.faults WHERE name = ?", [this.#name]);
  }

  async #readHits() {
    const [row] = await this.#node.execute("SELECT hits FROM system_cassd.faults WHERE name = ?", [this.#name]);
    return row ? Number(row.hits) : undefined;
  }
}

/**
 * @param {Exclude<api.Known, string>} known
 * @param {api.Finding} found
 */
function covers(known, found) {
  const { rule, keyspace = found.keyspace, table = found.table } = known;
  return rule === found.rule && keyspace === found.keyspace && table === found.table;
}

module.exports = { Node };
