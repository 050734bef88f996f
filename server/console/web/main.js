// The frame round the views: navigation, keys, the theme, and the node's state.

import { call, logOut, poll, Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { notice, refusal } from "./parts.js";
import { addressOf, currentRoute, go } from "./route.js";
import { themeButton } from "./theme.js";
import { findings } from "./views/findings.js";
import { login } from "./views/login.js";
import { partition } from "./views/partition.js";
import { query } from "./views/query.js";
import { ring } from "./views/ring.js";
import { schema } from "./views/schema.js";
import { sizes } from "./views/sizes.js";
import { statements } from "./views/statements.js";

/** @import { Status } from "./api.js" */
/** @import { Children } from "./dom.js" */
/** @import { IconName } from "./icons.js" */
/** @import { Visit } from "./route.js" */

/** @type {{name: IconName, label: string, render: (visit: Visit) => Promise<Children[]>}[]} */
const views = [
  { name: "findings", label: "Findings", render: findings },
  { name: "statements", label: "Statements", render: statements },
  { name: "schema", label: "Schema", render: schema },
  { name: "sizes", label: "Partition sizes", render: sizes },
  { name: "partition", label: "Tombstones", render: partition },
  { name: "ring", label: "Token ring", render: ring },
  { name: "query", label: "Query", render: query },
];

/** A proxy has only this many of the views, the first ones: the others need a store. */
const proxyViews = 2;

const badge = h("span", { class: "badge" });
const links = views.map(({ name, label }, i) =>
  h("a", { href: addressOf(name), "aria-keyshortcuts": String(i + 1) },
    icon(name), label, name === "findings" && badge, h("kbd", { "aria-hidden": "true" }, i + 1)));
const node = h("div", { class: "node" });
const logOutButton = h("button", { class: "quiet", click: logOut });
const banner = h("div", { class: "banner" });
const main = h("main", { tabindex: -1 });
const frame = h("div", { class: "frame" },
  h("button", { class: "skip", click: () => main.focus() }, "Skip to the content"),
  h("aside", {},
    h("div", { class: "brand" }, h("img", { src: "logo.svg", alt: "" }), "cassd"),
    h("nav", { "aria-label": "Views" }, links),
    h("footer", {}, node, h("div", { class: "actions" }, themeButton(), logOutButton))),
  h("div", { class: "page" }, banner, main));

let visit = new AbortController();
let isAtLogin = false;

/** @param {Status} status */
function showStatus(status) {
  badge.textContent = status.findings ? count(status.findings) : "";
  logOutButton.hidden = !status.role;
  logOutButton.textContent = `Log out ${status.role}`;
  if (status.isProxy) {
    views.splice(proxyViews);
    for (const link of links.splice(proxyViews)) link.remove();
  }
  node.classList.toggle("down", !status.isServing || status.trouble !== "");
  if (node.textContent !== status.cluster + status.address) fill(node, h("strong", {}, status.cluster), h("code", {}, status.address));
  fill(banner, !status.isServing && notice("warning", "Drained", "This node serves no more CQL clients."),
    status.trouble && notice("warning", "No cluster", `The proxy ${status.trouble}`));
}

/** @param {unknown} error */
function showTrouble(error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.kind !== "bad_credentials") {
    node.classList.add("down");
    if (!banner.querySelector(".error")) fill(banner, refusal(error));
  } else if (frame.isConnected) {
    location.reload(); // so that nothing of this role's is left for the next
  } else {
    isAtLogin = true;
    document.title = "Log in · cassd";
    fill(document.body, login(() => void show()));
    document.getElementById("role")?.focus();
  }
}

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { view: name, params } = currentRoute();
  main.ariaBusy = "true";
  const status = await call("status", null).catch(showTrouble);
  if (!status || signal.aborted) return;
  showStatus(status);
  const view = views.find((view) => view.name === name) ?? views[status.seesAll ? 0 : 2]; // findings are for superusers
  isAtLogin = false;
  if (!frame.isConnected) fill(document.body, frame);
  links.forEach((link, i) => (link.ariaCurrent = views[i] === view ? "page" : null));
  document.title = `${view.label} · cassd`;
  const content = await view.render({ params, signal, status }).catch((error) => (signal.aborted ? [] : [refusal(error)]));
  if (signal.aborted) return;
  if (main.dataset.view !== view.name) scrollTo(0, 0);
  fill(main, ...content);
  main.dataset.view = view.name;
  main.ariaBusy = null;
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || isAtLogin) return;
  if (target instanceof HTMLElement && target.matches("input:not([type=checkbox]), textarea, select")) {
    if (key === "Escape") main.focus({ preventScroll: true });
  } else if (key === "/") {
    const field = main.querySelector("[data-primary]") ?? main.querySelector("select");
    if (field instanceof HTMLElement) field.focus();
    event.preventDefault();
  } else if (views[Number(key) - 1]) {
    go(addressOf(views[Number(key) - 1].name));
  }
});
addEventListener("hashchange", show);

await show();
poll(2000, new AbortController().signal, async () => {
  if (isAtLogin) return;
  const wasLost = banner.querySelector(".error") !== null;
  const status = await call("status", null).catch(showTrouble);
  if (status) showStatus(status);
  if (status && wasLost) await show();
});
