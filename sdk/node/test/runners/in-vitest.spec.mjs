import { useCassd } from "cassd";
import * as vitest from "vitest";

import cases from "./cases.cjs";

cases(vitest.test, useCassd(vitest, { init: "migrations", datacenter: "eu-west" }));
