#!/usr/bin/env node
// Copied to dist/brood.js as it is. An old Node must be able to parse it, so it keeps to old syntax.
import module from "node:module";

const [major, minor] = process.versions.node.split(".").map(Number);

if (major < 22 || (major === 22 && minor < 19)) {
  console.error(`brood needs Node 22.19 or later, and this is ${process.version}. See https://nodejs.org/en/download`);
  process.exitCode = 2;
} else {
  module.enableCompileCache();
  import("./main.js");
}
