import js from "@eslint/js";
import globals from "globals";

// Reports hold users' text, so the viewer never parses a string as markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markup],
    },
  },
  { files: ["benchmarks/**", "tests/**"], languageOptions: { globals: globals.node } },
];
