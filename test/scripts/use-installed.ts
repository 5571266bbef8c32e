// Run by scripts/check-installs.sh with the folder of an installed Brood. It uses each feature that needs a package
// beside the bundles. In the checkout they would all resolve, even as development dependencies.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http2";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { picture } from "../support/images.ts";

const MAX_RUN_MS = 120_000;
const EMPTY_GRPC_MESSAGE = Buffer.alloc(5);

const installed = process.argv[2];
const { call, scriptedModel } = await import(join(installed, "dist/testing.js"));

const model = await scriptedModel([
  [
    call("codemode", { code: "return 6 * 7" }), // pi-codemode
    call("read", { path: "wide.png" }), // photon
    call("bash", { command: "echo confined" }), // sandbox-runtime
    call("greet", { name: "Ada" }), // jiti
  ],
  ({ results }) => results.join("\n"),
]);

const exported = [];
const collector = createServer().on("stream", (stream, headers) => {
  exported.push(headers[":path"]);
  stream.resume().respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" })).end(EMPTY_GRPC_MESSAGE);
});
await once(collector.listen(0, "127.0.0.1"), "listening");

const files = {
  "wide.png": picture("png", 4000, 10),
  "workflow.ts": `import type { Workflow } from "brood";
    export default (async ({ task, delegate }) => (await delegate({ key: "only", agent: "user", task })).result) as Workflow;`,
  "extension.ts": `import { trace } from "@opentelemetry/api";
    import { defineTool } from "brood";
    import { Type } from "typebox";
    export default (brood) => brood.registerTool(defineTool({
      name: "greet",
      description: "Greets",
      parameters: Type.Object({ name: Type.String() }),
      execute: async (_id, { name }) => ({ content: [{ type: "text", text: \`Hello \${name}, \${typeof trace.getTracer}\` }] }),
    }));`,
  "settings.json": JSON.stringify({
    // Only genai-prices knows this model's price.
    model: "openai/gpt-4o-mini-search-preview",
    providers: { openai: { ...model.settings.providers.scripted } },
    agents: { user: { description: "Uses", prompt: "Work.", tools: ["codemode", "read", "bash", "greet"] } },
    extensions: ["./extension.ts"],
    sandbox: true,
  }),
};

const cwd = mkdtempSync(join(tmpdir(), "brood-installed-"));
try {
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const args = ["run", "Use it all", "--workflow", "workflow.ts", "--config", "settings.json", "--json"];
  const running = promisify(execFile)(process.execPath, [join(installed, "dist/brood.js"), ...args], {
    cwd,
    timeout: MAX_RUN_MS,
    env: {
      PATH: process.env.PATH,
      HOME: join(cwd, "home"),
      BROOD_HOME: process.env.BROOD_HOME,
      OPENAI_API_KEY: "sk-made-up-0123456789",
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "grpc", // grpc-js
    },
  });
  running.child.stdin.end();
  const { result, usage } = JSON.parse((await running).stdout.trim().split("\n").at(-1));
  for (const expected of [/^42$/m, /scaled from 4000x10/, /^confined$/m, /Hello Ada, function/])
    assert.match(result, expected);
  assert.ok(usage.cost > 0, `The run has no cost: ${JSON.stringify(usage)}`);
  assert.match(exported.join(), /TraceService\/Export/);
  await loadPage();
} finally {
  await model.close();
  collector.close();
  rmSync(cwd, { recursive: true });
}

async function loadPage() {
  const server = spawn(process.execPath, [join(installed, "dist/brood.js"), "web", "--port", "0"], {
    timeout: MAX_RUN_MS,
  });
  const [address] = await once(server.stdout, "data", { signal: AbortSignal.timeout(MAX_RUN_MS) });
  const script = await fetch(String(address).trim().replace("/?", "/page.js?")).then((response) => response.text());
  server.kill();
  assert.match(script, /No runs yet/);
}
