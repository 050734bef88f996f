"use strict";

const { startCluster } = require("./cluster.js");
const { useCassd, useCluster } = require("./fixtures.js");
const { start } = require("./server.js");

// Node finds the names that an ES module may import by reading this literal.
module.exports = { start, startCluster, useCassd, useCluster };
