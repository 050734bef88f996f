import { call, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { charge, count, errorKind, latency } from "../format.js";
import { highlight } from "../highlight.js";
import { empty, grid, heading, meter, notice, numberCell, numberHeader, tag, th } from "../parts.js";

/** @import { Statement } from "../api.js" */
/** @import { Visit } from "../route.js" */

/** A read is wasteful if it passes this many times the rows that it returns. */
const wasteFactor = 10;

/** @param {Visit} visit */
export async function statements({ signal, status }) {
  let log = await call("statements", null, signal);
  let isPaused = false;
  const search = h("input", {
    type: "search", class: "grow", placeholder: "Filter by text, client or role", "aria-label": "Filter", "data-primary": true, input: draw,
  });
  const withSystem = h("input", { type: "checkbox", change: draw });
  const pause = h("button", { class: "live" }, "Pause");
  pause.addEventListener("click", () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Resume" : "Pause";
    pause.classList.toggle("live", !isPaused);
  });
  const list = h("div", { class: "stack" });

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const ofKind = log.statements.filter(({ isSystem }) => withSystem.checked || !isSystem);
    const shown = ofKind.filter(({ text, client, role }) => [text, client, role].some((part) => part.toLowerCase().includes(wanted)));
    const sample = log.isSample &&
      notice("info", "A sample", `A connection sent more than ${log.perSecond} statements a second, and the rest are not listed.`);
    if (shown.length > 0) fill(list, sample, table(shown, status.isProxy));
    else if (ofKind.length > 0) fill(list, sample, empty("statements", "Nothing matches", "None of the latest statements has that text."));
    else fill(list, empty("statements", "Waiting for statements", ["Point a driver at ", h("code", {}, status.address), status.isProxy ? "." : ", or use the Query view."]));
  }

  draw();
  poll(1000, signal, async () => {
    if (isPaused) return;
    const before = log;
    log = await call("statements", null, signal);
    if (log.statements[0]?.number !== before.statements[0]?.number || log.isSample !== before.isSample) draw();
  });
  const whose = status.seesAll ? "The latest statements" : "Your role's latest statements";
  return [
    heading("Statements", `${whose}, newest first${status.isProxy ? "" : ", with what each had to read for its answer"}.`, pause),
    h("div", { class: "toolbar" }, search, h("label", { class: "choice" }, withSystem, "Drivers' system queries")),
    list,
  ];
}

/**
 * @param {Statement[]} shown
 * @param {boolean} isProxy A proxy does not learn what the cluster had to read.
 */
function table(shown, isProxy) {
  const costs = isProxy ? ["Rows"] : ["Returned / scanned", "Tombstones", "Charge"];
  const headers = [th("Time"), th("Statement"), ...["Latency", ...costs].map((name) => numberHeader(name))];
  return h("div", { class: "card log" }, grid("Statements", headers, shown.map((s) => row(s, isProxy))));
}

/**
 * @param {Statement} s
 * @param {boolean} isProxy
 */
function row(s, isProxy) {
  const { wasRun } = s;
  return h("tr", {},
    h("td", { class: "muted when" }, new Date(s.endedMilli).toLocaleTimeString("en-GB")),
    h("td", { class: "text" },
      s.text ? h("code", { title: s.text }, highlight(s.text)) : h("em", {}, withoutText(s)),
      h("small", {},
        s.error && tag(errorKind(s.error), "error"),
        [s.batchSize > 0 && `first of a batch of ${count(s.batchSize)}`, s.isPrepared && "prepared", s.role, s.client]
          .filter(Boolean).join(" · "))),
    numberCell(wasRun && latency(s.nanos)),
    numberCell(wasRun && rows(s)),
    !isProxy && numberCell(s.tombstones > 0 && tag(count(s.tombstones), "warning")),
    !isProxy && numberCell(wasRun && charge(s.charge)));
}

/** @param {Statement} s */
const withoutText = ({ error }) => (error === "unprepared"
  ? "An ID that the node does not know. The driver will prepare its statement again."
  : "Refused before it ran. Its text is not kept, in case it holds a password.");

/** @param {Statement} s */
function rows({ returned, scanned, written }) {
  if (written > 0 && scanned === 0) return h("span", { class: "muted" }, `${count(written)} written`);
  if (scanned === 0) return h("span", { class: "muted" }, count(returned));
  return h("span", { class: scanned >= wasteFactor * Math.max(returned, 1) ? "ratio wasteful" : "ratio" },
    `${count(returned)} / ${count(scanned)}`, meter(Math.min(1, returned / scanned)));
}
