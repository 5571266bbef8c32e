import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { call } from "../support/model.ts";
import { ROOT } from "../support/world.ts";

const FOLDER = join(ROOT, "cli/demo/shop");

/** The project of the manual's pages: the demo's, in which one test fails. */
export const SHOP = {
  ...Object.fromEntries(
    readdirSync(FOLDER, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .map((path) => [relative(FOLDER, path), readFileSync(path, "utf8")]),
  ),
  "package.json": JSON.stringify({ name: "shop", type: "module", scripts: { test: "node --test" } }),
};

export const READ = call("read", { path: "src/money.js" });
export const FIX = call("edit", { path: "src/money.js", edits: [{ oldText: "floor", newText: "round" }] });
export const FIXED = SHOP["src/money.js"].replace("floor", "round");
