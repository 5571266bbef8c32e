import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { NodeSnapshot } from "../../orchestrator/engine/runtimes/node-snapshot.ts";

/** What a store has once it has been used: see `NodeSnapshot`. */
export const USED_STORE = join(import.meta.dirname, "../../node_modules/.cache/store");

/** Vitest's global set-up: tests run the bundles that users run. */
export default async function buildOnce() {
  execFileSync(process.execPath, ["scripts/bundle.ts"], { stdio: "inherit" });
  await new NodeSnapshot(USED_STORE, {}).build("tests", process.env);
}
