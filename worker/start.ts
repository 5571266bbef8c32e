import { enableCompileCache } from "node:module";

// These were set for this process alone, and not for its commands.
for (const name of process.argv.splice(2)) delete process.env[name];
// The cache only serves what is loaded after it has been turned on.
enableCompileCache();
await import("./main.ts");
