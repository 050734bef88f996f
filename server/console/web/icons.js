import { svg } from "./dom.js";

const paths = {
  findings: "M12 4 3 20h18L12 4ZM12 10v5M12 17.5v.01",
  statements: "M3 12h4l3-7 4 14 3-7h4",
  schema: "M4 5h16v14H4zM4 10h16M10 10v9",
  sizes: "M5 20v-7M10 20V5M15 20v-10M20 20v-3",
  partition: "M5 20V10a7 7 0 0 1 14 0v10M3 20h18M12 9v7M9.5 11.5h5",
  ring: "M17.7 6.3A8 8 0 1 0 20 12M19.5 8.5v.01M12 12v.01",
  query: "m5 7 5 5-5 5M12 18h7",
  check: "m5 12.5 4.5 4.5L19 7.5",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: paths[name] }));
