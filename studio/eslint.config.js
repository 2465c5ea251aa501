import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

const readable = (...names) => Object.fromEntries(names.map((name) => [name, "readonly"]));

export default defineConfig(
  js.configs.recommended,
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: ["error", "smart"],
      // Names come from files, so nothing may be parsed as markup.
      "no-restricted-syntax": [
        "error",
        {
          selector:
            ":matches(Identifier, JSXIdentifier)[name=/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/]",
          message: "Build elements and set their text instead.",
        },
      ],
    },
  },
  {
    files: ["**/*.js"],
    languageOptions: {
      globals: {
        ...readable(
          "process",
          "console",
          "navigator",
          "localStorage",
          "dispatchEvent",
          "Event",
          "Buffer",
          "URL",
          "URLSearchParams",
          "fetch",
          "AbortController",
          "performance",
        ),
        // For the functions that tests run in the page.
        ...readable("window", "document", "requestAnimationFrame", "DataTransfer", "File"),
      },
    },
  },
);
