import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The type checker knows the browser's globals, and finds any name that is not one.
  { files: ["server/console/web/**"], rules: { "no-undef": "off" } },
];
