import js from "@eslint/js";

// tsc knows Node's globals, and checks names better.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
