// The Node.js driver against one server. Arguments: HOST PORT PASSWORD CERTIFICATE.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import process from "node:process";
import cassandra from "cassandra-driver";

const rows = 25;
const [host, port, password, certificate] = process.argv.slice(2);
const prepared = { prepare: true };

function newClient(secret) {
  return new cassandra.Client({
    contactPoints: [host],
    protocolOptions: { port: Number(port) },
    localDataCenter: "datacenter1",
    ...(secret && { credentials: { username: "cassandra", password: secret } }),
    ...(certificate && { sslOptions: { ca: readFileSync(certificate), servername: "localhost", rejectUnauthorized: true } }),
  });
}

async function checkData(client) {
  const numbers = [...Array(rows).keys()];
  const query = "INSERT INTO shop.orders (customer, id, note, place, taste) VALUES (?, ?, ?, ?, ?)";
  const inserts = numbers.map((n) => ({ query, params: ["é", n, `note ${n}`, { city: "Oslo", zip: n }, new Float32Array([n, 0.5])] }));
  await client.batch(inserts, prepared);

  const select = () => client.execute("SELECT * FROM shop.orders WHERE customer = ?", ["é"], { prepare: true, fetchSize: 10 });
  const result = await select();
  assert.equal(result.rowLength, 10);
  const seen = [];
  for await (const row of result) {
    seen.push([row.id, row.place.zip, [...row.taste]]);
  }
  assert.deepEqual(seen, numbers.toReversed().map((n) => [n, n, [n, 0.5]]));

  await client.execute("ALTER TABLE shop.orders ADD added int");
  assert.equal((await select()).first().added, null);
  const again = await client.execute("INSERT INTO shop.orders (customer, id) VALUES (:who, 1) IF NOT EXISTS", { who: "é" }, prepared);
  assert.equal(again.wasApplied(), false);
  const traced = await client.execute("SELECT id FROM shop.orders WHERE note = 'note 7'", [], { traceQuery: true });
  assert.equal(traced.first().id, 7);
  assert.notEqual((await client.metadata.getTrace(traced.info.traceId)).events.length, 0);
  await assert.rejects(client.execute("SELECT * FROM shop.missing"), { code: cassandra.types.responseErrorCodes.invalid });
}

async function checkMetadata(client) {
  const names = (items) => items.map((item) => item.name);
  const table = await client.metadata.getTable("shop", "orders");
  assert.deepEqual([names(table.partitionKeys), names(table.clusteringKeys), table.clusteringOrder], [["customer"], ["id"], ["DESC"]]);
  assert.deepEqual(names(table.indexes), ["by_note"]);
  assert.equal((await client.metadata.getMaterializedView("shop", "by_id")).tableName, "orders");
  assert.deepEqual(names((await client.metadata.getUdt("shop", "place")).fields), ["city", "zip"]);
  assert.equal((await client.metadata.getTable("system_views", "clients")).virtual, true);
  const key = Buffer.from("é");
  assert.deepEqual(client.getReplicas("shop", key), client.hosts.values());
  const stored = await client.execute("SELECT token(customer) AS t FROM shop.orders LIMIT 1");
  assert.ok(client.metadata.newToken(key).equals(client.metadata.newToken(stored.first().t.toString())));
}

async function checkReplication(client) {
  assert.deepEqual({ ...client.metadata.keyspaces.production.strategyOptions }, { datacenter1: "3", "us-east": "2" });
  assert.deepEqual(client.getReplicas("production", Buffer.from("tea")), client.hosts.values());
  const consistency = cassandra.types.consistencies.eachQuorum;
  const result = await client.execute("INSERT INTO production.stock (item) VALUES (?) IF NOT EXISTS", ["tea"], { ...prepared, consistency });
  assert.equal(result.wasApplied(), true);
}

const client = newClient(password);
// The driver only logs what it cannot make of a system table.
const complaints = [];
client.on("log", (level, source, text) => level === "error" && complaints.push(`${source}: ${text}`));
await client.connect();
for (const statement of readFileSync("schema.cql", "utf8").trim().split("\n")) {
  await client.execute(statement);
}
await checkData(client);
await checkMetadata(client);
if (process.env.CHECK_MODE === "replicated") {
  await checkReplication(client);
}
await client.shutdown();
assert.deepEqual(complaints, []);
if (password) {
  const stranger = newClient("wrong");
  await assert.rejects(stranger.connect(), ({ innerErrors }) => Object.values(innerErrors)[0].name === "AuthenticationError");
  await stranger.shutdown();
}
