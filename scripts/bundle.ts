import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { builtIns } from "./built-ins.ts";
import { joinChunks } from "./join-chunks.ts";
import { collectLicences } from "./licences.ts";
import { bundleWorkflows } from "./workflow-bundle.ts";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");

/** Marks the files that are known by name, which end in `.js`. */
const ENTRY = ".entry";

const entryPoints = {
  main: "cli/main.ts",
  guard: "system/guard.ts",
  notifier: "cli/notifier/main.ts",
  "workflow-main": "orchestrator/engine/plans/workflow-main.ts",
  library: "library/index.ts",
  testing: "library/scripted-model.ts",
};

// All that is bundled is a development dependency. Users install only these, the two that `createRequire` loads,
// typebox for the published types, and ms for `bundleDependencies`: see setup.sh.
const unbundled = [
  // These read files that lie beside their own code.
  "jiti",
  "@anthropic-ai/sandbox-runtime",
  "@earendil-works/pi-codemode",
  // OpenTelemetry loads it with `import()`. As a chunk, a CommonJS package would lose its named exports.
  "@grpc/grpc-js",
  // Optional peers, which only a pool needs.
  ...Object.keys(manifest.peerDependencies),
  // Ink loads it only when asked to, and it is not installed.
  "react-devtools-core",
];

/** The catalogue goes in as its values alone: the package that they come from is 43 MB. */
const catalogueData: Plugin = {
  name: "catalogue-data",
  setup: ({ onLoad }) =>
    onLoad({ filter: /orchestrator\/settings\/models\/catalogue\.ts$/ }, async ({ path }) => {
      const json = JSON.stringify((await import(path)).CATALOGUE);
      return { contents: `export const CATALOGUE = JSON.parse(${JSON.stringify(json)});` };
    }),
};

const forNode = {
  absWorkingDir: root,
  outdir: dist,
  // Every chunk lies beside the worker, so that any of them can find it by `import.meta.url`.
  chunkNames: "[name]-[hash]",
  // To learn what a `.js` file is, Node looks for a package.json at every import of it.
  outExtension: { ".js": ".mjs" },
  entryNames: `[name]${ENTRY}`,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node22.19",
  mainFields: ["module", "main"],
  external: unbundled,
  plugins: [builtIns, catalogueData],
  loader: { ".css": "text" },
  // Picks React's production build. Setting the variable itself would pass it on to the agents' commands.
  define: { "process.env.NODE_ENV": '"production"' },
  // Bundled CommonJS still calls `require` for Node's own modules.
  banner: { js: 'const require=(id)=>process.getBuiltinModule("module").createRequire(import.meta.url)(id);' },
  // Names are kept, so that a stack trace can be read.
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 200,
  write: false,
  metafile: true,
  logLevel: "warning",
} satisfies BuildOptions;

async function buildAround(core: string, more: BuildOptions) {
  const options = { ...forNode, ...more, write: false as const, metafile: true as const };
  return build({ ...options, plugins: [...forNode.plugins, await joinChunks(core, options)] });
}

const programs = await buildAround("orchestrator/runs/runs.ts", { entryPoints });
// By itself, so that its chunks are not cut up by what the other programs share with it.
const worker = await buildAround("worker/work.ts", {
  entryPoints: { worker: "worker/start.ts" },
  chunkNames: "worker-[name]-[hash]",
});

const page = await build({
  absWorkingDir: root,
  entryPoints: ["dashboard/web/main.tsx", "dashboard/web/page.css"],
  entryNames: "page",
  outdir: join(dist, "web"),
  bundle: true,
  format: "esm",
  minify: true,
  lineLimit: 200,
  write: false,
  metafile: true,
  logLevel: "warning",
});

const builds = [programs, worker, page];
const outputs = builds.flatMap(({ outputFiles }) => outputFiles);
const files = new Map(outputs.map(({ path, text }) => [path.replace(`${ENTRY}.mjs`, ".js"), text]));
files.set(join(dist, "workflows.cjs"), await bundleWorkflows(root));
files.set(join(dist, "brood.js"), readFileSync(join(root, "scripts/launcher.js"), "utf8"));
files.set(
  join(dist, "THIRD-PARTY-LICENSES.txt"),
  collectLicences(
    root,
    builds.flatMap(({ metafile }) => Object.keys(metafile.inputs)),
  ),
);

// `npm start` always builds, perhaps while a run is starting workers from here. So only what has changed is touched.
mkdirSync(join(dist, "web"), { recursive: true });
for (const [path, text] of files)
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
for (const name of readdirSync(dist))
  if (/\.m?js$/.test(name) && !files.has(join(dist, name))) rmSync(join(dist, name));

chmodSync(join(dist, "brood.js"), 0o755);
cpSync(join(root, "cli/demo/shop"), join(dist, "shop"), { recursive: true });
