import { useCluster } from "cassd";
import * as vitest from "vitest";
import { expect, test } from "vitest";

import { addToCart, cartOf, production } from "./carts.js";

const db = useCluster(vitest, { init: "migrations", datacenters: { "eu-west": 3 }, client: production });

test("carts outlast one stopped node, but not two", async () => {
  await db.cluster.stop(2);
  await addToCart(db.client, "ada", "tea");
  expect(await cartOf(db.client, "ada")).toEqual(["tea"]);

  await db.cluster.stop(1);
  await expect(cartOf(db.client, "ada")).rejects.toThrow(/Not enough replicas/);
});
