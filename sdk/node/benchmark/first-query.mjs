// Prints the milliseconds from a new process, with only the driver loaded, to its first query's answer.
// Given a client's options as JSON, it connects to that running server. Otherwise it starts its own.
import { Client } from "cassandra-driver";

const began = performance.now();
let server;
if (!process.argv[2]) {
  const { start } = await import("cassd");
  server = await start({ init: "schema.cql" });
}
const client = new Client(server ? server.clientOptions() : JSON.parse(process.argv[2]));
await client.execute("SELECT * FROM cassd_node_bench.orders WHERE customer = 1");
console.log(performance.now() - began);
await client.shutdown();
await server?.close();
