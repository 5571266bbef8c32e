import { enableCompileCache } from "node:module";

// The cache only serves what is loaded after it has been turned on.
enableCompileCache();
await import("./main.ts");
