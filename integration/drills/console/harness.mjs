// Servers, drivers and browser tabs for check.mjs.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { createInterface } from "node:readline";
import cassandra from "cassandra-driver";
import { chromium } from "playwright-core";

export const host = process.env.host;
const desktop = { width: 1280, height: 800 };

export const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});

/** Starts cassd, which ends with the test. */
export async function start(t, ...args) {
  const server = spawn(process.env.CASSD, [...args, "--listen", `${host}:0`], { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(server, "exit");
  const stop = () => (server.kill(), exited);
  t.after(stop);
  let log = "";
  for await (const line of createInterface(server.stderr)) {
    if ((log += `${line}\n`).includes("Startup complete")) break;
  }
  server.stderr.resume();
  const [, address] = log.match(/CQL clients" address=(\S+)/) ?? assert.fail(log);
  return { address, url: log.match(/console=(\S+)/)?.[1], stop };
}

export const openNode = (t, ...flags) => open(t, "--memory", ...flags);

/** Starts cassd with a driver and a tab. The test fails if the page errs or looks outside. */
export async function open(t, ...args) {
  const { address, url, stop } = await start(t, ...args);
  const driver = new cassandra.Client({
    contactPoints: [address],
    localDataCenter: "datacenter1",
    ...(args.includes("--auth") && { credentials: { username: "cassandra", password: "cassandra" } }),
  });
  t.after(() => driver.shutdown());

  const context = await browser.newContext({ viewport: desktop });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(url) || faults.push(`a request to ${request.url()}`));
  page.on("console", (message) => {
    const isRefusal = message.location().url.startsWith(`${url}api/`);
    if (message.type() === "error" && !isRefusal) faults.push(message.text());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return { tab: new Tab(page, url), page, driver, stop };
}

export async function runAll(driver, script) {
  for (const statement of script.split(/;\n/)) await driver.execute(statement);
}

class Tab {
  constructor(page, url) {
    this.page = page;
    this.url = url;
  }

  async show(view, params = "") {
    await this.page.goto(`${this.url}#/${view}?${params}`);
    await this.settled(view);
  }

  async settled(view) {
    await this.page.locator(`main[data-view=${view}]:not([aria-busy])`).waitFor();
  }

  /** Waits until an element of the selector has that text. */
  async sees(selector, text) {
    await this.page.locator(selector, { hasText: text }).first().waitFor();
  }

  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  async logIn(role, password) {
    await this.page.getByLabel("Role").fill(role);
    await this.page.getByLabel("Password").fill(password);
    await this.page.keyboard.press("Enter");
  }

  async runQuery(text) {
    await this.page.locator("#editor").fill(text);
    await this.page.keyboard.press("Control+Enter");
    await this.page.locator(".results:not([aria-busy])").waitFor();
  }

  /** Checks that no text became markup and that a phone needs no sideways scrolling, and takes the screenshots. */
  async inspect(name) {
    assert.equal(await this.page.locator("body script, body img:not([src='logo.svg'])").count(), 0);
    await this.photograph(`${name}-light`, "light");
    await this.photograph(`${name}-dark`, "dark");
    await this.page.setViewportSize({ width: 390, height: 800 });
    await this.photograph(`${name}-narrow`, "light");
    const width = await this.page.evaluate("document.documentElement.scrollWidth");
    await this.page.setViewportSize(desktop);
    assert.equal(width, 390);
  }

  async photograph(name, colorScheme) {
    if (!process.env.SCREENSHOTS) return;
    await this.page.emulateMedia({ colorScheme });
    await this.page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  }
}
