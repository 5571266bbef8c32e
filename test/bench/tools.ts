// Times the tools on a generated tree of 100,000 files, and on a command that floods: node test/bench/tools.ts
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { builtInTools } from "../../worker/tools/built-in.ts";
import { UNCONFINED } from "../../worker/tools/tool.ts";

const cwd = mkdtempSync(join(tmpdir(), "brood-bench-"));
const call = {
  cwd,
  env: process.env,
  outputFolder: join(cwd, "output"),
  secrets: {},
  signal: new AbortController().signal,
  confinement: UNCONFINED,
  maySearch: () => true,
  stream() {},
  own() {},
  noteCommandEnd() {},
};

try {
  plantTree();
  console.table([
    await measure("read", { path: "package-0/module-0/file-0.ts" }, 5000),
    await measure("find", { pattern: "*.md" }, 3),
    await measure("grep", { pattern: "absent\\w+" }, 3),
    await measure("bash", { command: "true" }, 100),
    await measure("bash", { command: "yes | head -c 1000000000" }, 1),
  ]);
} finally {
  rmSync(cwd, { recursive: true });
}

function plantTree() {
  const content = "export const something = compute(alpha, beta) + 1;\n".repeat(40);
  for (let index = 0; index < 5000; index++) {
    const folder = join(cwd, `package-${index % 50}`, `module-${index}`);
    mkdirSync(folder, { recursive: true });
    for (let file = 0; file < 20; file++) writeFileSync(join(folder, `file-${file}.ts`), content);
  }
  const rules = Array.from({ length: 100 }, (_, n) => [`*.type${n}`, `folder${n}/`, `/top${n}/**/name`][n % 3]);
  writeFileSync(join(cwd, ".gitignore"), rules.join("\n"));
}

async function measure(name, args, times) {
  const tool = builtInTools.find((tool) => tool.name === name);
  const delay = monitorEventLoopDelay();
  delay.enable();
  const start = performance.now();
  for (let time = 0; time < times; time++) await tool.execute(args, call);
  delay.disable();
  return {
    call: `${name} ${Object.values(args)}`,
    "mean ms": Number(((performance.now() - start) / times).toPrecision(2)),
    "longest pause ms": Math.round(delay.max / 1e6),
    "peak MB so far": process.resourceUsage().maxRSS >> 10,
  };
}
