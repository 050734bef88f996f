const jestGlobals = require("@jest/globals");
const { useCassd } = require("cassd");

require("./cases.cjs")(jestGlobals.test, useCassd(jestGlobals, { init: "migrations", datacenter: "eu-west" }));
