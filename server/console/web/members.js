// How the views name the ring's nodes.
import { h } from "./dom.js";
import { tag } from "./parts.js";

/** @import { Member, Placement, Ring } from "./api.js" */

/** @param {Member} member */
export const nameOf = (member) => member.address || member.id;

/** @param {Member} member @returns Nothing for a node that is up and stays. */
export const troubleOf = ({ isUp, role }) => [!isUp && tag("down", "down"), role !== "" && tag(role, "moving")];

/**
 * @param {Ring} layout
 * @param {Placement} place
 */
export const replicasOf = (layout, place) => place.replicas.flatMap((id) => layout.nodes.filter((member) => member.id === id));

/** @param {Member[]} members */
export const memberList = (members) => members.map((member) =>
  h("div", { class: "tags replica" },
    nameOf(member), h("span", { class: "muted" }, `${member.datacenter}, ${member.rack}`), troubleOf(member)));
