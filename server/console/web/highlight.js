import { h } from "./dom.js";

const keywords = new Set(`add allow alter and apply as asc batch begin by clustering contains counter create custom delete desc
  describe distinct drop exists filtering from grant group if in index insert into is json key keyspace limit masked materialized
  not null of on order partition per primary revoke role select set static table timestamp to token truncate ttl type unlogged
  update use using values view where with`.split(/\s+/));

// The groups are a comment, a string or number, a marker, and a word. A quoted name is matched so that it stays plain.
const tokens = /(--.*|\/\/.*|\/\*[^]*?(?:\*\/|$))|('[^']*'?|\b\d[\w.-]*)|(\?)|"[^"]*"?|(\w+)/g;

/**
 * Colours CQL. The pieces always add up to the text.
 * @param {string} text
 */
export function highlight(text) {
  /** @type {(Node | string)[]} */
  const pieces = [];
  let done = 0;
  for (const { 0: token, 1: comment, 2: literal, 3: marker, 4: word, index } of text.matchAll(tokens)) {
    const kind = (comment && "comment") || (literal && "literal") || (marker && "marker") || (isKeyword(word) && "keyword");
    if (!kind) continue;
    pieces.push(text.slice(done, index), h("span", { class: `cql-${kind}` }, token));
    done = index + token.length;
  }
  return [...pieces, text.slice(done)];
}

/** In lower case, these are more often a type or a column's name. */
const ambiguous = new Set(["counter", "key", "role", "set", "timestamp", "type"]);

/** @param {string | undefined} word */
const isKeyword = (word) => word !== undefined && keywords.has(word.toLowerCase()) && !ambiguous.has(word);
