const nodeTest = require("node:test");

const { useCassd } = require("cassd");

require("./cases.cjs")(nodeTest.test, useCassd(nodeTest, { init: "migrations", datacenter: "eu-west" }));
