// The application, which knows nothing of cassd.
import { types } from "cassandra-driver";

/** @import { Client, ClientOptions } from "cassandra-driver" */

/** @type {ClientOptions} */
export const production = {
  localDataCenter: "eu-west",
  keyspace: "shop",
  queryOptions: { prepare: true, consistency: types.consistencies.localQuorum },
};

/**
 * @param {Client} client
 * @param {string} customer
 * @param {string} item
 */
export async function addToCart(client, customer, item) {
  await client.execute("INSERT INTO carts (customer, item) VALUES (?, ?)", [customer, item]);
}

/**
 * @param {Client} client
 * @param {string} customer
 * @returns {Promise<string[]>}
 */
export async function cartOf(client, customer) {
  const { rows } = await client.execute("SELECT item FROM carts WHERE customer = ?", [customer]);
  return rows.map((row) => row.item);
}
