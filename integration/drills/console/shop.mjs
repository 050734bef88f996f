// A small shop, with the mistakes that such an application makes and every kind of tombstone.
import { setTimeout } from "node:timers/promises";
import { runAll } from "./harness.mjs";

const schema = `CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1};
CREATE TYPE shop.address (street text, city text);
CREATE TABLE shop.customers (email text PRIMARY KEY, name text, phone text MASKED WITH mask_inner(0, 2), home frozen<address>, tier text);
CREATE INDEX customers_by_tier ON shop.customers (tier) USING 'sai';
CREATE TABLE shop.orders (customer text, id int, status text, total decimal, PRIMARY KEY (customer, id));
CREATE TABLE shop.page_views (product text, seen_at timestamp, visitor text, PRIMARY KEY (product, seen_at));
CREATE TABLE shop.prices (store text, item text, manager text STATIC, price decimal, code bigint, tags set<text>,
  PRIMARY KEY (store, item)) WITH comment = 'What each store charges today.'`;

const tombstones = `DELETE FROM shop.prices USING TIMESTAMP 1767225600000000 WHERE store = 'leeds';
INSERT INTO shop.prices (store, manager) VALUES ('leeds', 'day shift');
INSERT INTO shop.prices (store, item, price, code, tags) VALUES ('leeds', 'apples', 1.50, 9007199254740993, {'fruit', 'sale'});
UPDATE shop.prices SET tags = tags - {'sale'} WHERE store = 'leeds' AND item = 'apples';
INSERT INTO shop.prices (store, item, price, code) VALUES ('leeds', 'bread', 2.10, null);
DELETE FROM shop.prices WHERE store = 'leeds' AND item = 'cheese';
INSERT INTO shop.prices (store, item, price) VALUES ('leeds', 'eggs', 3.25) USING TTL 1;
DELETE FROM shop.prices WHERE store = 'leeds' AND item >= 'm' AND item < 't';
UPDATE shop.prices USING TTL 86400 SET price = 0.95 WHERE store = 'leeds' AND item = 'milk'`;

export const products = 120;

export async function fillShop(driver) {
  await runAll(driver, `${schema};\n${tombstones}`);
  const expiry = setTimeout(1100);
  const run = (text, ...values) => driver.execute(text, values, { prepare: true });
  const view = "INSERT INTO shop.page_views (product, seen_at, visitor) VALUES (?, ?, ?)";
  for (let product = 1; product <= products; product++) {
    const views = Array.from({ length: Math.ceil(600 / product ** 1.3) }, (_, i) => new Date(1767225600000 + i * 1000));
    await Promise.all(views.map((at) => run(view, `sku-${1000 + product}`, at, "v".repeat(40))));
  }
  for (let id = 0; id < 250; id++) {
    await run("INSERT INTO shop.orders (customer, id, status, total) VALUES (?, ?, ?, ?)", `c-${id % 25}`, id, id % 50 ? "paid" : "held", "19.90");
  }
  await expiry;
}

/** Sends a few statements slowly enough for the log to keep them all. */
export async function browseShop(driver) {
  const run = async (text, ...values) => {
    await setTimeout(100);
    await driver.execute(text, values, { prepare: true });
  };
  await run("SELECT * FROM shop.prices WHERE store = ?", "leeds");
  await run("INSERT INTO shop.customers (email, name, phone) VALUES (?, ?, ?)", "a@example.com", "A", null);
  await driver.execute("SELECT * FROM shop.orders WHERE status = 'held'").catch(() => null);
  for (let i = 0; i < 2; i++) {
    await run("SELECT id, total FROM shop.orders WHERE customer = ?", "c-7");
    await run("SELECT id, total FROM shop.orders WHERE status = ? ALLOW FILTERING", "held");
  }
}
