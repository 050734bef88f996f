// Every view of the console, in a real browser, against real nodes. Start it with the script beside it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { URLSearchParams } from "node:url";
import { browser, host, open, openNode, runAll, start } from "./harness.mjs";
import { browseShop, fillShop, products } from "./shop.mjs";

after(() => browser.close());

const keyspace = (name) => `CREATE KEYSPACE ${name} WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}`;

test("a ring shows its owners, and who is down", async (t) => {
  const port = await freePort();
  const seeds = ["--seeds", `${host}:${port}`];
  const { tab, driver } = await openNode(t, ...seeds, "--ring-port", port);
  const second = await start(t, "--memory", ...seeds, "--rack", "rack2");
  const third = await start(t, "--memory", ...seeds, "--dc", "<b>west</b>");
  await runAll(driver, `CREATE KEYSPACE far WITH replication = {'class': 'NetworkTopologyStrategy', '<b>west</b>': 1};
CREATE TABLE far.t (k int PRIMARY KEY)`);
  await third.stop();
  for (let visit = 0; visit < 100 && (await tab.texts(".owner .tag")).length === 0; visit++) await tab.show("ring", `visit=${visit}`);
  await tab.sees("tr:has(.tag.down)", "<b>west</b>, rack1");
  await tab.sees("tr:not(:has(.tag))", second.address);
  assert.equal((await tab.texts(".arc.unreached")).length, 16);
  await tab.inspect("ring-of-three");
  await tab.page.locator("#key-0").fill("1");
  await tab.page.keyboard.press("Enter");
  await tab.sees(".replica:has(.tag.down)", third.address);
  await tab.inspect("ring-of-three-key");
  await tab.page.getByText("Show this partition's rows").click();
  await tab.sees(".card:has(.replica)", "This node is not one of them");
  await tab.inspect("partition-elsewhere");
});

async function freePort() {
  const server = createServer().listen(0, host);
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

test("an empty node says what to do next, and works by keyboard", async (t) => {
  const { tab, page, stop } = await openNode(t);
  await tab.show("findings");
  const states = [
    ["findings", "No findings"], ["statements", "Waiting for statements"], ["schema", "No tables yet"], ["sizes", "No tables yet"],
    ["partition", "No tables yet"], ["ring", "Create a table"], ["query", "Nothing has run yet"],
  ];
  for (const [i, [view, text]] of states.entries()) {
    await page.keyboard.press(String(i + 1));
    await tab.sees(`main[data-view=${view}]`, text);
    if (view === "schema") await tab.inspect("empty");
  }
  await page.getByRole("button", { name: "Fill in an example" }).press("Enter");
  await tab.sees("#editor", "CREATE KEYSPACE");
  await page.keyboard.press("/");
  await page.keyboard.press("Control+Enter");
  await tab.sees(".result td", "paid");
  await page.keyboard.press("Escape");
  await page.keyboard.press("1");
  await tab.sees(".finding", "full-scan");

  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await page.getByRole("button", { name: "Theme" }).dblclick();
  await page.reload();
  await tab.settled("findings");
  assert.notEqual(await background(), light);

  await stop();
  await tab.sees(".banner", "The node does not answer");
});

test("a shop", async (t) => {
  const { tab, page, driver } = await openNode(t);
  await fillShop(driver);

  await t.test("statements", async () => {
    await tab.show("statements");
    await tab.sees(".notice", "A sample");
    await browseShop(driver);
    await tab.sees(".wasteful >> nth=1", "5 / 250");
    await tab.sees(".log tr:has(.tag.error)", "WHERE status = 'held'");
    await tab.inspect("statements");
    await page.getByLabel("Filter").fill("SYSTEM");
    await tab.sees(".empty", "Nothing matches");
    await page.getByLabel("Drivers' system queries").check();
    await tab.sees(".log tr", "FROM system");
  });

  await t.test("findings", async () => {
    await tab.show("findings");
    await tab.sees(".finding", "2 hits");
    await tab.inspect("findings");
    await page.getByRole("button", { name: "full-scan" }).click();
    assert.deepEqual(await tab.texts(".finding .tag"), ["full-scan"]);
    await page.getByRole("button", { name: "Open in Query" }).click();
    await tab.sees("#editor", "CREATE TABLE shop.");
    await tab.show("findings");
    await page.getByRole("button", { name: "Clear findings" }).click();
    await tab.sees(".empty", "No findings");
  });

  await t.test("schema", async () => {
    await tab.show("schema");
    await tab.sees("tr", "index customers_by_tier");
    await tab.sees(".cql", "MASKED WITH system.mask_inner");
    await tab.inspect("schema");
    await page.getByRole("link", { name: "orders" }).click();
    await tab.sees("tr", "clustering, ascending");
  });

  await t.test("sizes", async () => {
    await tab.show("sizes");
    await page.getByLabel("Table").selectOption("shop.page_views");
    await tab.sees(".tiles div", `Partitions${products}`);
    const bars = await tab.texts(".histogram .bar");
    assert.equal(bars.reduce((sum, n) => sum + Number(n), 0), products);
    assert.deepEqual((await tab.texts("td.key")).slice(0, 3), ["sku-1001", "sku-1002", "sku-1003"]);
    await tab.inspect("sizes");
    await page.getByRole("link", { name: "sku-1001" }).click();
    await tab.sees(".notice", "the first 500 rows");
  });

  await t.test("tombstones", async () => {
    await tab.show("partition", "keyspace=shop&table=prices");
    await page.getByRole("link", { name: "leeds" }).click();
    await tab.sees(".stored td", "9007199254740993");
    assert.deepEqual((await tab.texts(".legend dd")).map((text) => parseInt(text)), [1, 1, 1, 2, 1, 1]);
    assert.deepEqual(await tab.texts(".chip"), [
      "Partition tombstone", "Collection tombstone", "sale", "Cell tombstone", "Row tombstone", "3.25", "Expired", "Range tombstone",
      "Range ends",
    ]);
    assert.deepEqual(await tab.texts("tr:has(.rail .kind-range) :is(code, .clustering)"), ["m", "milk", "t"]);
    await tab.inspect("partition");
    await page.locator("#key-0").fill("york");
    await page.keyboard.press("Enter");
    await tab.sees(".empty", "Nothing is stored");
  });

  await t.test("ring", async () => {
    await tab.show("ring");
    await tab.sees("tr", "100%");
    await page.locator("#key-0").fill("leeds");
    await page.keyboard.press("Enter");
    const token = (await driver.execute("SELECT token(store) FROM shop.prices LIMIT 1")).first().get(0).toString();
    await tab.sees("#token", token);
    const [range] = await tab.texts(".arc.chosen title");
    const [from, to] = range.match(/-?\d+/g).map(BigInt);
    assert.ok(from < to ? from < BigInt(token) && BigInt(token) <= to : from < BigInt(token) || BigInt(token) <= to, range);
    await tab.inspect("ring");
  });

  await t.test("query", async () => {
    await tab.show("query");
    await tab.runQuery("USE shop;\nSELECT * FROM orders");
    const ids = [];
    for (const number of [1, 2, 3]) {
      await tab.sees(".result footer", `Page ${number}`);
      ids.push(...(await tab.texts(".result td:nth-child(2)")));
      if (number < 3) await page.getByRole("button", { name: "Next" }).click();
    }
    assert.equal(new Set(ids).size, 250);
    await page.getByRole("button", { name: "Previous" }).click();
    await tab.sees(".result footer", "Page 2");

    await tab.runQuery("SELECT * FROM customers;\nSELECT count(*) FROM orders;\nSELECT colour FROM orders;\nTRUNCATE orders;");
    await tab.sees(".null", "null");
    await tab.sees(".notice.warning", "Aggregation query used without partition key");
    await tab.sees(".notice.error", "Undefined column name colour");
    await tab.sees(".notice.warning", "Stopped at line 3");
    assert.equal((await driver.execute("SELECT id FROM shop.orders")).rowLength, 250);
    await tab.inspect("query");
  });
});

test("every kind of column is drawn", async (t) => {
  const { tab, driver } = await openNode(t);
  await runAll(driver, `${keyspace("kinds")};
    CREATE TYPE kinds.point (x int, y int);
    CREATE TABLE kinds.plain (a int, b date, l list<text>, p point, f frozen<set<int>>, d double, v vector<float, 2>, PRIMARY KEY ((a, b)));
    INSERT INTO kinds.plain (a, b, l, p, f, d, v) VALUES (1, '2026-01-31', ['one'], {x: 7}, {1, 2}, NaN, [0.5, 1.5]) USING TTL 7200;
    UPDATE kinds.plain SET d = Infinity WHERE a = 1 AND b = '2026-01-31';
    CREATE TABLE kinds.counted (k int, c int, e int, n counter, PRIMARY KEY (k, c, e));
    UPDATE kinds.counted SET n = n + 41 WHERE k = 1 AND c = 9 AND e = 1;
    UPDATE kinds.counted SET n = n + 1 WHERE k = 1 AND c = 9 AND e = 1;
    DELETE FROM kinds.counted WHERE k = 1 AND c < 3;
    DELETE FROM kinds.counted WHERE k = 1 AND c = 3`);
  await tab.show("partition", "keyspace=kinds&table=plain&key=1&key=2026-01-31");
  await tab.inspect("kinds-plain");
  const ttl = "TTL 2 hours";
  assert.deepEqual(await tab.texts(".stored .value .tags > :not(.chip)"),
    ["NaN or infinite", `[1,2]${ttl}`, `one${ttl}`, `x: 7${ttl}`, `[0.5,1.5]${ttl}`]);
  await tab.show("schema");
  await tab.show("partition", "keyspace=kinds&table=counted&key=1");
  await tab.inspect("kinds-counted");
  await tab.sees(".stored .value", "42");
  assert.deepEqual(await tab.texts(".band span:not(.chip, .muted, .rail *)"),
    ["from the first row", "before 3, *", "from 3, *", "after 3, *"]);
});

test("markup in names and values is text in every view", (t) => checkMarkup(t));
test("markup is text behind a login too", (t) => checkMarkup(t, "--auth"));

async function checkMarkup(t, ...flags) {
  const markup = "<script>alert(1)</script><img src=x onerror=alert(2)>";
  const { tab, page, driver } = await openNode(t, "--cluster-name", markup, "--rack", markup, ...flags);
  const [key, clustering, column] = ["k", "c", "v"].map((name) => `"${name}${markup}"`);
  await runAll(driver, `${keyspace("odd")};
    CREATE TYPE odd."${markup}" ("${markup}" text);
    CREATE TABLE odd.t (${key} text, ${clustering} text, ${column} text, m map<text, text>, u "${markup}",
      PRIMARY KEY (${key}, ${clustering})) WITH comment = '${markup}';
    DELETE FROM odd.t WHERE ${key} = '${markup}' AND ${clustering} > '${markup}';
    INSERT INTO odd.t (${key}, ${clustering}, ${column}, m, u)
      VALUES ('${markup}', '${markup}', '${markup}', {'${markup}': '${markup}'}, {"${markup}": '${markup}'});
    SELECT * FROM odd.t WHERE ${column} = '${markup}' ALLOW FILTERING`);

  if (flags.includes("--auth")) {
    await driver.execute(`CREATE ROLE '${markup}' WITH LOGIN = true AND SUPERUSER = true AND PASSWORD = 'secret'`);
    await page.goto(tab.url);
    await tab.logIn(markup, "secret");
    await tab.sees("aside button", markup);
  }
  const name = ["markup", ...flags].join("");
  const params = String(new URLSearchParams({ keyspace: "odd", table: "t", key: markup }));
  const places = {
    findings: [".node", ".finding .stack > .cql", ".remedy"],
    statements: [".log code"],
    schema: [".remark", "td.mono", ".cql"],
    sizes: ["th", "td.key"],
    partition: [".field", "th", ".clustering", ".element", ".band code"],
    ring: [".field", "td"],
  };
  for (const [view, selectors] of Object.entries(places)) {
    await tab.show(view, params);
    for (const selector of selectors) await tab.sees(selector, markup);
    await tab.inspect(`${name}-${view}`);
  }
  await tab.show("schema", String(new URLSearchParams({ keyspace: "odd", table: markup })));
  await tab.sees(".notice", markup);
  await tab.show("query");
  await tab.runQuery(`SELECT * FROM odd.t; SELECT "${markup}" FROM odd.t`);
  for (const selector of [".result th", ".result td", ".result header", ".notice.error"]) await tab.sees(selector, markup);
  await tab.inspect(`${name}-query`);

  // In a tab of its own, since the browser logs this refusal as an error.
  const probe = await page.context().newPage();
  await probe.goto(tab.url);
  assert.match(await probe.evaluate("try { document.body.innerHTML = '<b>' } catch (error) { error.message }"), /TrustedHTML/);
}

test("with logins, a role sees what it may read", async (t) => {
  const { tab, page, driver } = await openNode(t, "--auth");
  const role = "<script>alert(1)</script>";
  await runAll(driver, `${keyspace("bank")};
    CREATE TABLE bank.cards (number text MASKED WITH mask_inner(0, 2) PRIMARY KEY);
    CREATE TABLE bank.vault (code text PRIMARY KEY);
    INSERT INTO bank.cards (number) VALUES ('123456');
    CREATE ROLE '${role}' WITH LOGIN = true AND PASSWORD = 'secret';
    GRANT SELECT ON bank.cards TO '${role}'`);
  await page.goto(tab.url);
  await tab.logIn(role, "wrong");
  await tab.sees(".notice", `${role} and/or password are incorrect`);
  await tab.inspect("login");
  await tab.logIn(role, "secret");
  await tab.settled("schema");
  await tab.show("findings");
  await tab.sees(".empty", "Only superusers");
  await tab.show("sizes", "keyspace=bank&table=cards");
  await tab.sees("td.key", "****56");
  await tab.show("partition", "keyspace=bank&table=vault&key=1");
  await tab.sees(".empty", "no SELECT permission");
  await tab.inspect("refused");
  await tab.show("query");
  await tab.runQuery("SELECT * FROM bank.cards");
  await tab.sees(".result td", "****56");

  await page.getByRole("button", { name: `Log out ${role}` }).click();
  await tab.logIn("cassandra", "cassandra");
  await tab.settled("findings");
  await tab.show("query");
  await tab.sees(".empty", "Nothing has run yet");
  await driver.execute("ALTER ROLE cassandra WITH PASSWORD = 'another'");
  await tab.settled("login");
});

test("another web page can neither run nor read anything", async (t) => {
  const { tab, driver } = await openNode(t);
  const site = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(`<iframe src="${tab.url}"></iframe>`));
  await once(site.listen(0, host), "listening");
  t.after(() => site.close());
  const other = await browser.newPage();
  t.after(() => other.close());
  await other.goto(`http://${host}:${Object(site.address()).port}/`);
  const outcomes = await other.evaluate(async ({ url, body }) => {
    const attempt = (options) => globalThis.fetch(`${url}api/query`, { method: "POST", body, ...options }).then((r) => r.text(), () => "");
    return [await attempt({ mode: "no-cors" }), await attempt({ headers: { "Content-Type": "application/json" } })];
  }, { url: tab.url, body: JSON.stringify({ text: keyspace("planted") }) });
  assert.deepEqual(outcomes, ["", ""]);
  assert.notEqual(other.frames()[1].url(), tab.url);
  assert.equal((await driver.execute("SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'planted'")).rowLength, 0);
});

test("a proxy shows findings and statements, and says when its cluster is lost", async (t) => {
  const cluster = await start(t, "--memory", "--admin", "off");
  const { tab, page, driver } = await open(t, "proxy", "--to", cluster.address);
  await runAll(driver, `${keyspace("ks")};\nCREATE TABLE ks.t (k int PRIMARY KEY, v int)`);
  await tab.show("statements");
  await tab.sees("main", "Statements");
  await driver.execute("SELECT k FROM ks.t WHERE v = 1 ALLOW FILTERING");
  await tab.sees(".log tr", "FROM ks.t");
  await tab.show("findings");
  await tab.sees(".finding", "full-scan");
  await tab.inspect("proxy");
  assert.equal(await page.locator("a[href^='#/schema']:visible, a[href^='#/query']:visible").count(), 0);
  await cluster.stop();
  await tab.sees(".banner", "No cluster");
});
