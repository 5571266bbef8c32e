import { execFileSync } from "node:child_process";

/** Vitest's global set-up: tests run the bundles that users run. */
export default function buildOnce() {
  execFileSync(process.execPath, ["scripts/bundle.ts"], { stdio: "inherit" });
}
