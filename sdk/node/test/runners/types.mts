import * as nodeTest from "node:test";

import * as jestGlobals from "@jest/globals";
import { policies } from "cassandra-driver";
import { start, useCassd, useCluster } from "cassd";
import * as vitest from "vitest";

useCassd(jestGlobals);
useCassd(nodeTest, { client: { policies: { retry: new policies.retry.FallthroughRetryPolicy() } } });
const db = useCluster(vitest, { nodes: 2 });
// @ts-expect-error: a cluster has no clock.
await db.cluster.advanceClock("1h");
// @ts-expect-error: there is no such error.
await (await start()).inject({ pattern: "carts", error: "timeout" });
