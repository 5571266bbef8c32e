import { readFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import type { Plugin } from "esbuild";

const FETCH_TYPES = JSON.stringify(join(import.meta.dirname, "../worker/models/fetch-types.ts"));

const SDKS = ["openai", "@anthropic-ai/sdk"];
const RESOURCES = "the resources of OpenAI's client";
const HTTP = "an import of node:http";
const modulesOf = (sdk: string) => `the modules of ${sdk}`;

/** Keeps out what the SDKs would load and Brood never calls: a quarter of a worker's memory and of its start. */
export const slimSdks: Plugin = {
  name: "slim-sdks",
  setup({ onResolve, onLoad, onEnd }) {
    // An upgrade that moves a file would otherwise cost that quarter again, and nothing would say so.
    const unmatched = new Set([RESOURCES, ...SDKS.map(modulesOf), HTTP]);
    onEnd(() => ({
      errors: Array.from(unmatched, (what) => ({ text: `The pattern for ${what} no longer matches anything.` })),
    }));

    // OpenAI's client makes an object for every API that there is. Brood needs only its `post`.
    onResolve({ filter: /^\.\/resources\// }, ({ importer }) => {
      if (!importer.endsWith("/openai/client.mjs")) return undefined;
      unmatched.delete(RESOURCES);
      return { namespace: "left-out", path: "resources" };
    });
    onLoad({ namespace: "left-out", filter: /./ }, () => ({
      contents: "module.exports = Object.create(new Proxy({}, { get: () => class LeftOut {} }));",
    }));
    // Naming one of these globals makes Node load all of its `fetch`.
    for (const sdk of SDKS) {
      onLoad({ filter: new RegExp(`node_modules/${sdk}/.*\\.mjs$`) }, ({ path }) => {
        unmatched.delete(modulesOf(sdk));
        return {
          contents: `import { FormData, Headers, Response } from ${FETCH_TYPES};\n${readFileSync(path, "utf8")}`,
        };
      });
    }
    // So does an `import` of node:http, which reads every export. This leaves out the getters, WebSocket among them.
    onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === "require-call" ? undefined : { namespace: "built-in", path: "http" },
    );
    onLoad({ namespace: "built-in", filter: /./ }, () => {
      unmatched.delete(HTTP);
      const names = Object.keys(http).filter((name) => !Object.getOwnPropertyDescriptor(http, name)?.get);
      return {
        contents: `const http = process.getBuiltinModule("http"); export default http; export const { ${names} } = http;`,
      };
    });
  },
};
