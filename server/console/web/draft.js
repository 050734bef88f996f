import { h } from "./dom.js";
import { addressOf, go } from "./route.js";

/** What the query box holds while other views are shown. It is never in the address, where another page could put it. */
export const draft = { text: "", keyspace: "" };

/**
 * A button that puts CQL in the query box, without running it.
 * @param {string} label
 * @param {string} text
 * @param {string} [look]
 */
export function queryButton(label, text, look = "quiet") {
  const click = () => {
    draft.text = text;
    go(addressOf("query"));
  };
  return h("button", { class: look, click }, label);
}
