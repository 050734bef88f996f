// The pieces that views share.

import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { errorKind } from "./format.js";
import { highlight } from "./highlight.js";
import { icon } from "./icons.js";

/** @import { Children } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/**
 * @param {string} title
 * @param {string} summary
 * @param {Children[]} actions
 */
export const heading = (title, summary, ...actions) =>
  h("header", { class: "heading" }, h("div", {}, h("h1", {}, title), h("p", {}, summary)), h("div", { class: "actions" }, ...actions));

/**
 * @param {Children} title
 * @param {Children} aside
 * @param {Children[]} content
 */
export const card = (title, aside, ...content) =>
  h("section", { class: "card" }, h("header", {}, h("h2", {}, title), h("div", { class: "actions" }, aside)), ...content);

/**
 * @param {IconName} picture
 * @param {string} title
 * @param {Children} help
 * @param {Children[]} actions
 */
export const empty = (picture, title, help, ...actions) =>
  h("div", { class: "empty" }, icon(picture), h("h2", {}, title), h("p", {}, help), ...actions);

/**
 * @param {"info" | "warning" | "error"} tone
 * @param {string} title
 * @param {Children} text
 */
export const notice = (tone, title, text) =>
  h("div", { class: `notice ${tone}`, role: tone === "error" ? "alert" : "status" }, h("strong", {}, title), h("span", {}, text));

/**
 * Shows why the server refused. Any other error is the page's own, and goes on.
 * @param {unknown} error
 */
export function refusal(error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.kind === "unauthorized") return empty("lock", "Not permitted", error.message);
  return notice("error", errorKind(error.kind), error.message);
}

/**
 * @param {Children} text
 * @param {string} [tone]
 * @param {string} [title]
 */
export const tag = (text, tone = "", title) => h("span", { class: `tag ${tone}`, title }, text);

/** @param {string} text */
export const cqlBlock = (text) => h("pre", { class: "cql" }, highlight(text));

/** @param {string} text */
export function copyButton(text) {
  // Browsers give the clipboard only to pages on localhost or HTTPS.
  if (!isSecureContext) return null;
  const button = h("button", { class: "quiet" }, "Copy");
  button.addEventListener("click", async () => {
    button.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not allowed");
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  return button;
}

/**
 * A table that scrolls sideways, by keyboard too, where it does not fit.
 * @param {string} label
 * @param {HTMLTableCellElement[]} headers
 * @param {HTMLTableRowElement[]} rows
 */
export const grid = (label, headers, rows) =>
  h("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": label },
    h("table", {}, h("thead", {}, h("tr", {}, headers)), h("tbody", {}, rows)));

/** @param {Children[]} content */
export const th = (...content) => h("th", { scope: "col" }, ...content);

/** @param {string} text */
export const numberHeader = (text) => h("th", { scope: "col", class: "number" }, text);

/** @param {Children[]} content */
export const numberCell = (...content) => h("td", { class: "number" }, ...content);

/** @param {{name: string, type: string}} field */
export const fieldHeader = (field) => th(h("code", {}, field.name), h("small", {}, field.type));

/** @param {[string, Children][]} figures */
export const tiles = (figures) =>
  h("dl", { class: "tiles" }, figures.map(([name, figure]) => h("div", {}, h("dt", {}, name), h("dd", {}, figure))));

/** @param {number} share From 0 to 1. */
export function meter(share) {
  const bar = h("span", { class: "meter", "aria-hidden": "true" });
  bar.style.setProperty("--share", String(share));
  return bar;
}
