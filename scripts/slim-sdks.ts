import { readFileSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import type { Plugin } from "esbuild";

const FETCH_TYPES = JSON.stringify(join(import.meta.dirname, "../worker/models/fetch-types.ts"));

/** Keeps out what the SDKs would load and Brood never calls: a quarter of a worker's memory and of its start. */
export const slimSdks: Plugin = {
  name: "slim-sdks",
  setup({ onResolve, onLoad }) {
    // OpenAI's client makes an object for every API that there is. Brood needs only its `post`.
    onResolve({ filter: /^\.\/resources\// }, ({ importer }) =>
      importer.endsWith("/openai/client.mjs") ? { namespace: "left-out", path: "resources" } : undefined,
    );
    onLoad({ namespace: "left-out", filter: /./ }, () => ({
      contents: "module.exports = Object.create(new Proxy({}, { get: () => class LeftOut {} }));",
    }));
    // Naming one of these globals makes Node load all of its `fetch`.
    onLoad({ filter: /node_modules\/(openai|@anthropic-ai\/sdk)\/.*\.mjs$/ }, ({ path }) => ({
      contents: `import { FormData, Headers, Response } from ${FETCH_TYPES};\n${readFileSync(path, "utf8")}`,
    }));
    // So does an `import` of node:http, which reads every export. This leaves out the getters, WebSocket among them.
    onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === "require-call" ? undefined : { namespace: "built-in", path: "http" },
    );
    onLoad({ namespace: "built-in", filter: /./ }, () => {
      const names = Object.keys(http).filter((name) => !Object.getOwnPropertyDescriptor(http, name)?.get);
      return {
        contents: `const http = process.getBuiltinModule("http"); export default http; export const { ${names} } = http;`,
      };
    });
  },
};
