"use strict";
// Turns users' options into the command's flags and the server's values.

const { fileURLToPath } = require("node:url");

/** @import { CommonOptions, Duration } from "./api.js" */

const commonOptionNames = ["init", "auth", "credentials", "args", "startTimeout"];
const defaultStartTimeoutMs = 60_000;

/**
 * Plain JavaScript has no compiler to notice a misspelt option, which would otherwise be ignored.
 * @param {object} options
 * @param {string[]} names
 */
function refuseUnknown(options, names) {
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(`cassd: there is no option "${unknown}"; the options are ${names.join(", ")}`);
  }
}

/** @param {string | URL} location */
function pathOf(location) {
  return typeof location === "string" ? location : fileURLToPath(location);
}

/** @param {CommonOptions} options */
function commonFlags({ init, auth, args = [] }) {
  const flags = ["--listen=127.0.0.1:0", "--test-controls", "--ready-file=-", "--exit-with-stdin"];
  if (init !== undefined) flags.push(`--init=${pathOf(init)}`);
  if (auth) flags.push("--auth");
  return flags.concat(args);
}

/** @param {Duration} duration */
function durationText(duration) {
  return typeof duration === "number" ? `${duration}ms` : duration;
}

module.exports = { commonFlags, commonOptionNames, defaultStartTimeoutMs, durationText, pathOf, refuseUnknown };
