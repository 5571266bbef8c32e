import { delimiter, dirname, resolve } from "node:path";
import { defineConfig } from "vitest/config";

const programs = [dirname(process.execPath), resolve(".tools/bin"), resolve("node_modules/.bin"), process.env.PATH];

export default defineConfig({
  plugins: [
    {
      // As in the bundle.
      name: "css-as-text",
      enforce: "pre",
      resolveId: (id, importer = "") => (id.endsWith(".css") ? `${resolve(dirname(importer), id)}?raw` : undefined),
    },
  ],
  test: {
    include: ["test/**/*.test.{ts,tsx}"],
    css: true,
    globalSetup: "test/support/build-once.ts",
    env: { PATH: programs.join(delimiter) },
    // Tests start several processes each, and also wait for them: three files at a time keep two cores busy.
    maxWorkers: 3,
    // Tests wait on events. These limits only end one that hangs, so they leave room for a busy machine.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
  },
});
