import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Plugin } from "esbuild";

const FETCH_TYPES = JSON.stringify(join(import.meta.dirname, "../worker/models/fetch-types.ts"));

/** Keeps out of a worker what the model SDKs would load and Brood never calls: a quarter of its memory and its start. */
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
  },
};
