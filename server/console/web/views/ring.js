import { call } from "../api.js";
import { h, svg } from "../dom.js";
import { count, percent, plural } from "../format.js";
import { memberList, nameOf, replicasOf, troubleOf } from "../members.js";
import { card, grid, heading, notice, numberCell, numberHeader, refusal, th } from "../parts.js";
import { addressOf } from "../route.js";
import { chooseTable, keyForm } from "../tables.js";

/** @import { Placement, Ring, Table } from "../api.js" */
/** @import { Visit } from "../route.js" */

const radius = 130, ownerColours = 6;

/** @param {Visit} visit */
export async function ring(visit) {
  const [{ tables, table, key, missing }, layout] = await Promise.all([chooseTable(visit), call("ring", null, visit.signal)]);
  /** @type {Placement | undefined} */
  let place;
  /** @type {Element} */
  let outcome = h("p", { class: "remark" }, table ? "Type a partition key to see where it lands." : "Create a table to see where its keys land.");
  if (table && key.length > 0) {
    try {
      place = await call("locate", { keyspace: table.keyspace, table: table.table, key }, visit.signal);
      outcome = landing(layout, place, table, key);
    } catch (error) {
      outcome = refusal(error);
    }
  }
  return [
    heading("Token ring", "A partition key is hashed to a token. Its replicas are found by going clockwise from there."),
    missing,
    table && keyForm("ring", tables, table, key, "Locate"),
    h("div", { class: "halves" },
      h("div", { class: "card figure" }, drawing(layout, place)),
      h("div", { class: "stack" }, card("Where the key lands", null, outcome), card("Owners", null, owners(layout)))),
  ];
}

/** @param {string} token @returns {number} How far round the ring it is, from 0 to 1. */
const turnOf = (token) => Number(token) / 2 ** 64 + 0.5;

/** @param {Ring} layout */
const arcsOf = ({ ranges }) => ranges.map(({ token, owner }, i) => {
  const after = ranges.at(i - 1)?.token ?? token;
  return { owner, after, token, from: turnOf(after) - (i === 0 ? 1 : 0), to: turnOf(token) };
});

/**
 * @param {number} turn
 * @param {number} distance
 */
const pointAt = (turn, distance) => ({ x: distance * Math.sin(2 * Math.PI * turn), y: -distance * Math.cos(2 * Math.PI * turn) });

/**
 * @param {Ring} layout
 * @param {Placement | undefined} place
 */
function drawing(layout, place) {
  const arcs = arcsOf(layout).map(({ owner, after, token, from, to }, i) => {
    const gap = Math.min(0.002, (to - from) / 4);
    const start = pointAt(from + gap, radius), end = pointAt(to - gap, radius);
    const emphasis = place ? (place.range === i ? "chosen" : "faded") : "";
    return svg("path", {
      class: `arc owner-${owner % ownerColours} ${emphasis} ${layout.nodes[owner].isUp ? "" : "unreached"}`,
      d: `M${start.x} ${start.y}A${radius} ${radius} 0 ${Number(to - from > 0.5)} 1 ${end.x} ${end.y}`,
    }, svg("title", {}, `(${after}, ${token}] on ${nameOf(layout.nodes[owner])}`));
  });
  const marks = ["±2⁶³", "−2⁶²", "0", "2⁶²"].map((text, i) => svg("text", { class: "mark", ...pointAt(i / 4, radius + 38) }, text));
  const down = layout.nodes.filter(({ isUp }) => !isUp).length;
  const summary = plural(arcs.length, "range") + (down > 0 ? `, ${plural(down, "node")} down` : "");
  const [headline, caption] = place ? [place.token, "the key's token"] : [plural(layout.nodes.length, "node"), summary];
  return svg("svg", { class: "ring", viewBox: "-190 -190 380 380", role: "img", "aria-label": `The token ring: ${headline}, ${caption}` },
    arcs, marks, place && pin(turnOf(place.token)),
    svg("text", { class: place ? "token" : "headline", y: -8 }, headline), svg("text", { class: "mark", y: 14 }, caption));
}

/** @param {number} turn */
const pin = (turn) =>
  svg("g", { class: "pin", transform: `rotate(${turn * 360})` },
    svg("path", { d: `M0 ${20 - radius}l7 13h-14z` }), svg("circle", { cy: -radius, r: 6 }));

/**
 * @param {Ring} layout
 * @param {Placement} place
 * @param {Table} table
 * @param {string[]} key
 */
function landing(layout, place, table, key) {
  const { after, token } = arcsOf(layout)[place.range];
  const replicas = replicasOf(layout, place);
  return h("div", { class: "stack padded" },
    h("dl", { class: "facts" },
      h("dt", {}, "Token"), h("dd", { id: "token" }, place.token),
      h("dt", {}, "Range"), h("dd", {}, `(${after}, ${token}]`),
      h("dt", {}, "Replicas"), h("dd", {}, replicas.length > 0 ? memberList(replicas) : "none")),
    replicas.length < place.wanted &&
      notice("warning", "Too few nodes", `The keyspace asks for ${plural(place.wanted, "replica")}, and the ring gives it ${replicas.length}.`),
    h("a", { href: addressOf("partition", table, key) }, "Show this partition's rows"));
}

/** @param {Ring} layout */
function owners(layout) {
  const arcs = arcsOf(layout);
  const rows = [...layout.nodes.entries()].sort(([, a], [, b]) => a.datacenter.localeCompare(b.datacenter) || a.rack.localeCompare(b.rack));
  return grid("Owners", [th("Node"), th("Datacenter and rack"), numberHeader("Tokens"), numberHeader("Owns")], rows.map(([i, member]) => {
    const own = arcs.filter(({ owner }) => owner === i);
    const swatch = h("span", { class: `swatch owner-${i % ownerColours}` });
    return h("tr", {},
      h("td", { class: "mono owner", title: member.id }, h("div", { class: "tags" }, h("span", {}, swatch, nameOf(member)), troubleOf(member))),
      h("td", {}, `${member.datacenter}, ${member.rack}`),
      numberCell(count(own.length)),
      numberCell(percent(own.reduce((sum, { from, to }) => sum + to - from, 0))));
  }));
}
