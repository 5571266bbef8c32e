import { hash } from "node:crypto";
import { builtinModules } from "node:module";
import { relative } from "node:path";
import type { Plugin } from "esbuild";

const BUILT_IN = new RegExp(`^(node:.*|${builtinModules.join("|")})$`);

/** It may end up in the bundle, which must not depend on where it was built. */
const idOf = (importer: string) => hash("sha256", relative(import.meta.dirname, importer)).slice(0, 12);

/**
 * An `import` of one of Node's modules reads all its exports, and some are getters that load much more: for node:http,
 * all of `fetch`. This reads only those that are used. Each importer gets a module of its own, since one that they shared
 * would be one more chunk.
 */
export const builtIns: Plugin = {
  name: "built-ins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: BUILT_IN }, ({ kind, path, importer }) =>
      kind === "import-statement" ? { namespace: "built-in", path, suffix: `?${idOf(importer)}` } : undefined,
    );
    onLoad({ namespace: "built-in", filter: /./ }, ({ path }) => {
      const ifUsed = (field = "") => `/* @__PURE__ */ (() => process.getBuiltinModule("${path}")${field})()`;
      const names = Object.keys(process.getBuiltinModule(path) ?? {});
      const named = names.map((name) => `const $${name} = ${ifUsed(`.${name}`)}; export { $${name} as ${name} };`);
      return { contents: [`export default ${ifUsed()};`, ...named].join("\n") };
    });
  },
};
