import { call, Refusal } from "../api.js";
import { fill, h } from "../dom.js";
import { draft, queryButton } from "../draft.js";
import { charge, count, errorKind, latency, plural } from "../format.js";
import { highlight } from "../highlight.js";
import { empty, fieldHeader, grid, heading, notice, refusal } from "../parts.js";
import { example } from "../tables.js";

/** @import { Answer, Question } from "../api.js" */
/** @import { Visit } from "../route.js" */

// These outlast the view, so that a script runs to its end and its answers are still there on return.
const results = h("div", { class: "stack results" });
const inUse = h("span", { class: "muted" });
const runButton = h("button", { class: "primary", id: "run" }, "Run");

/** @param {Visit} visit */
export async function query({ status }) {
  const editor = h("textarea", {
    id: "editor", rows: 7, spellcheck: "false", autocapitalize: "off", "aria-label": "CQL", "data-primary": true,
    placeholder: "SELECT * FROM system.local;",
  }, draft.text);
  editor.addEventListener("input", () => (draft.text = editor.value));
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    run(editor.value.slice(editor.selectionStart, editor.selectionEnd) || editor.value);
  };
  editor.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event));
  if (!results.hasChildNodes()) {
    fill(results, empty("query", "Nothing has run yet", "Write one statement or several. With some selected, only those run.",
      queryButton("Fill in an example", example, "")));
  }
  showKeyspace();
  const modifier = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
  return [
    heading("Query", `Runs CQL on this node${status.role && ` as ${status.role}`}, at consistency ONE.`),
    h("form", { class: "card editor", submit }, editor,
      h("footer", {}, inUse, h("div", { class: "actions" }, h("kbd", {}, `${modifier} Enter`), runButton))),
    results,
  ];
}

const showKeyspace = () => fill(inUse, draft.keyspace ? ["Keyspace ", h("code", {}, draft.keyspace)] : "No keyspace in USE");

/**
 * Runs a script's statements in turn, up to the first that fails.
 * @param {string} script
 */
async function run(script) {
  if (results.ariaBusy) return;
  results.ariaBusy = runButton.ariaDisabled = "true";
  try {
    const pieces = await call("split", script);
    fill(results, pieces.length === 0 && notice("info", "Nothing to run", "Write a statement first."));
    for (const [i, { text, line }] of pieces.entries()) {
      const result = h("section", { class: "card result" });
      const succeeded = await showPage(result, { text, keyspace: draft.keyspace, pagingState: null }, []);
      results.append(result);
      if (succeeded) continue;
      const left = pieces.length - i - 1;
      if (left > 0) results.append(notice("warning", `Stopped at line ${line}`, `${plural(left, "statement")} after it did not run.`));
      result.scrollIntoView({ block: "nearest" });
      break;
    }
  } catch (error) {
    fill(results, refusal(error));
  } finally {
    results.ariaBusy = runButton.ariaDisabled = null;
  }
}

/**
 * @param {Element} result
 * @param {Question} question
 * @param {Question[]} earlier Those that gave the pages before this one.
 */
async function showPage(result, question, earlier) {
  const statement = h("code", { title: question.text }, highlight(question.text));
  /** @type {Answer} */
  let answer;
  try {
    answer = await call("query", question);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    fill(result, h("header", {}, statement), notice("error", errorKind(error.kind), error.message));
    return false;
  }
  if (answer.keyspace) {
    draft.keyspace = answer.keyspace;
    showKeyspace();
  }
  const { pagingState, rows, columns } = answer;
  const previous = earlier.at(-1);
  /**
   * @param {string} label
   * @param {false | (() => unknown)} turn
   */
  const pageButton = (label, turn) =>
    h("button", { id: `${label}-${[...results.children, result].indexOf(result)}`, "aria-disabled": !turn && "true", click: turn }, label);
  fill(result,
    h("header", {}, statement, h("span", { class: "muted" }, summary(answer))),
    answer.warnings.map((warning) => notice("warning", "Warning", warning)),
    columns.length > 0 && grid("Rows", columns.map(fieldHeader), rows.map((row) =>
      h("tr", {}, row.map((cell) => h("td", { class: "mono value" }, cell ?? h("span", { class: "null" }, "null")))))),
    (pagingState || previous) && h("footer", {},
      h("span", { class: "muted" }, `Page ${count(earlier.length + 1)}`),
      h("div", { class: "actions" },
        pageButton("Previous", !!previous && (() => showPage(result, previous, earlier.slice(0, -1)))),
        pageButton("Next", !!pagingState && (() => showPage(result, { ...question, pagingState }, [...earlier, question]))))));
  return true;
}

/** @param {Answer} answer */
function summary({ columns, returned, scanned, tombstones, written, change, nanos, charge: units }) {
  const outcome = columns.length > 0 ? plural(returned, "row") : change || (written > 0 ? `${plural(written, "row")} written` : "Done");
  return [outcome, scanned > returned && `${count(scanned)} scanned`, tombstones > 0 && plural(tombstones, "tombstone"), latency(nanos),
    charge(units)].filter(Boolean).join(" · ");
}
