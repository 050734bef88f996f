import { call, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { queryButton } from "../draft.js";
import { plural } from "../format.js";
import { copyButton, cqlBlock, empty, heading, refusal, tag } from "../parts.js";
import { addressOf, go } from "../route.js";

/** @import { Finding } from "../api.js" */
/** @import { Visit } from "../route.js" */

const summary = "Modelling mistakes that are harmless on test data and costly in production.";

/** @param {Visit} visit */
export async function findings({ signal, status }) {
  if (status.advise === "off") {
    return [heading("Findings", summary), empty("findings", "The advisor is off", "Start cassd without --advise off to get findings.")];
  }
  /** @type {Finding[]} */
  let all;
  try {
    all = await call("findings", null, signal);
  } catch (error) {
    return [heading("Findings", summary), refusal(error)];
  }

  let chosenRule = "";
  const filters = h("div", { class: "filters", role: "group", "aria-label": "Rules" });
  const list = h("div", { class: "stack" });
  const clear = h("button", {
    click: () => call("clear-findings", null).then(() => go(addressOf("findings")), (error) => fill(list, refusal(error))),
  }, "Clear findings");
  /** Each is told of its finding's new hits, so that a busy application does not redraw what is being read. */
  let counters = all.map(() => h("span"));

  /**
   * @param {string} rule
   * @param {number} size
   */
  const filter = (rule, size) => h("button", {
    id: `rule-${rule}`, "aria-pressed": String(rule === chosenRule), click: () => ((chosenRule = rule), draw()),
  }, rule || "All", h("span", {}, size));

  const countHits = () => all.forEach(({ hits }, i) => (counters[i].textContent = plural(hits, "hit")));

  function draw() {
    const rules = [...new Set(all.map(({ rule }) => rule))];
    if (!rules.includes(chosenRule)) chosenRule = "";
    clear.hidden = all.length === 0;
    counters = all.map(() => h("span", { class: "muted" }));
    countHits();
    fill(filters, rules.length > 1 &&
      [filter("", all.length), ...rules.map((rule) => filter(rule, all.filter((found) => found.rule === rule).length))]);
    fill(list, all.length === 0 ? noFindings() :
      all.map((found, i) => (!chosenRule || found.rule === chosenRule) && findingCard(found, counters[i], status.isProxy)));
  }

  draw();
  poll(2000, signal, async () => {
    const before = identities(all);
    all = await call("findings", null, signal);
    if (identities(all) === before) countHits();
    else draw();
  });
  return [heading("Findings", summary, clear), filters, list];
}

/** @param {Finding[]} all */
const identities = (all) => JSON.stringify(all.map(({ rule, keyspace, table, statement }) => [rule, keyspace, table, statement]));

const noFindings = () =>
  empty("check", "No findings", "Run your application or its tests against this node. Full scans, tombstone piles and " +
    "partitions that grow for ever will appear here, each with its remedy.");

/**
 * @param {Finding} found
 * @param {Element} counter
 * @param {boolean} isProxy It has neither of the views that a card links to.
 */
function findingCard(found, counter, isProxy) {
  const table = `${found.keyspace}.${found.table}`;
  const accept = `cassd:accept ${found.rule}`;
  return h("article", { class: "card finding" },
    h("header", {},
      h("h2", {}, tag(found.rule, "warning"), isProxy ? table : h("a", { href: addressOf("schema", found) }, table)),
      counter),
    h("div", { class: "halves" },
      h("div", { class: "stack" },
        cqlBlock(found.statement),
        h("p", {}, found.problem),
        h("p", { class: "muted" }, "If you mean it, put ", h("code", {}, accept),
          found.isAboutTable ? " in the table's comment." : " in a comment in the statement.")),
      found.remedy && h("div", { class: "remedy" },
        h("header", {}, h("h3", {}, "Remedy"),
          h("div", { class: "actions" }, copyButton(found.remedy), !isProxy && queryButton("Open in Query", found.remedy))),
        cqlBlock(found.remedy))));
}
