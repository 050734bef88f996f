import js from "@eslint/js";

export default [
  js.configs.recommended,
  // The type checker knows the browser's globals, and finds any name that is not one.
  { files: ["server/console/web/**"], rules: { "no-undef": "off" } },
  // It knows Node's too, but does not read the tests.
  { files: ["sdk/node/{src,benchmark}/**"], rules: { "no-undef": "off" } },
  { files: ["sdk/node/test/**"], languageOptions: { globals: { process: "readonly", setTimeout: "readonly", URL: "readonly" } } },
];
