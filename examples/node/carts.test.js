import { useCassd } from "cassd";
import * as vitest from "vitest";
import { expect, test } from "vitest";

import { addToCart, cartOf, production } from "./carts.js";

const db = useCassd(vitest, { init: "migrations", datacenter: "eu-west", client: production });

test("production's keyspace answers at LOCAL_QUORUM", async () => {
  await addToCart(db.client, "ada", "tea");
  expect(await cartOf(db.client, "ada")).toEqual(["tea"]);
  await db.server.requireNoFindings();
});

test("each test starts clean", async () => {
  expect(await cartOf(db.client, "ada")).toEqual([]);
});

test("a cart expires after a day", async () => {
  await addToCart(db.client, "ada", "tea");
  await db.server.advanceClock("23h");
  expect(await cartOf(db.client, "ada")).toEqual(["tea"]);
  await db.server.advanceClock("2h");
  expect(await cartOf(db.client, "ada")).toEqual([]);
});

test("the driver retries a read that timed out", async () => {
  await addToCart(db.client, "ada", "tea");
  // The default policy retries once if enough replicas answered, but not the one with the rows.
  const fault = await db.server.inject({ pattern: "FROM carts", error: "read_timeout", times: 1, received: 2, required: 2 });
  expect(await cartOf(db.client, "ada")).toEqual(["tea"]);
  expect(await fault.hits()).toBe(1);
});
