import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

/**
 * Puts `core` and all that it imports in one chunk. esbuild makes a chunk for each set of importers, which gives dozens of
 * tiny ones, and Node takes longer to find and link a module than to run it. So everything that is loaded later imports the
 * core, which by then has been loaded anyway.
 */
export async function joinChunks(core: string, options: BuildOptions & { absWorkingDir: string }): Promise<Plugin> {
  const { inputs } = (await build({ ...options, write: false, metafile: true })).metafile;
  const importsOf = (path: string, isLazy: boolean) =>
    (inputs[path]?.imports ?? [])
      .filter(({ kind, external }) => !external && (kind === "dynamic-import") === isLazy)
      .map((each) => each.path);
  const inCore = new Set([core]);
  for (const path of inCore) for (const imported of importsOf(path, false)) inCore.add(imported);
  const later = Object.keys(inputs)
    .flatMap((path) => importsOf(path, true))
    .filter((path) => !inCore.has(path) && inputs[path]?.format === "esm")
    .map((path) => resolve(options.absWorkingDir, path));
  const importOfCore = `import ${JSON.stringify(resolve(options.absWorkingDir, core))};`;
  return {
    name: "join-chunks",
    setup: ({ onLoad }) =>
      onLoad({ filter: /./, namespace: "file" }, ({ path }) =>
        later.includes(path)
          ? { contents: `${readFileSync(path, "utf8")}\n${importOfCore}`, loader: "default" }
          : undefined,
      ),
  };
}
