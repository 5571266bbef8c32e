import { enableCompileCache } from "node:module";

// These were set for this process alone, and not for its commands.
for (const name of process.argv.splice(2)) delete process.env[name];
// An extension's `fork` would inherit this, and the file may be gone by then.
process.execArgv = process.execArgv.filter((flag) => !flag.startsWith("--snapshot-blob"));
// The cache only serves what is loaded after it has been turned on.
enableCompileCache();
await import("./main.ts");
