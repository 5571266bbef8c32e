import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { collectLicences } from "../../scripts/licences.ts";
import { ROOT } from "../support/world.ts";

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), "brood-build-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

const manifest = (name, version, license) => JSON.stringify({ name, version, license });

test("each bundled package is named once with its version and its texts, wherever it is installed", () => {
  const root = folderWith({
    "node_modules/@a/outer/package.json": manifest("@a/outer", "1.0.0", "Apache-2.0"),
    "node_modules/@a/outer/LICENSE.md": "Outer's terms",
    "node_modules/@a/outer/NOTICE": "Outer's notice",
    "node_modules/@a/outer/node_modules/inner/package.json": manifest("inner", "2.0.0"),
    "node_modules/@a/outer/node_modules/inner/licence": "Inner's terms",
    "node_modules/bare/package.json": manifest("bare", "3.0.0", "ISC"),
  });
  const inputs = ["@a/outer/esm/a.js", "@a/outer/b.js", "@a/outer/node_modules/inner/c.js", "bare/d.js"];
  const text = collectLicences(root, ["cli/main.ts", ...inputs.map((input) => `node_modules/${input}`)]);
  expect(text.split(/\s+={80}\s+/).slice(1)).toEqual([
    "@a/outer 1.0.0 (Apache-2.0)\n\nOuter's terms\n\nOuter's notice",
    expect.stringMatching(/^bare 3\.0\.0 \(ISC\)\n\n.*without its text/),
    "inner 2.0.0\n\nInner's terms\n",
  ]);
});

test("a bundled package with no licence at all fails the build", () => {
  const root = folderWith({ "node_modules/mute/package.json": manifest("mute", "1.0.0") });
  expect(() => collectLicences(root, ["node_modules/mute/index.js"])).toThrow(/mute 1\.0\.0 .*neither/);
});

test("the build ships the licence of what it bundles", () => {
  const licence = readFileSync(join(ROOT, "node_modules/commander/LICENSE"), "utf8").trim();
  expect(readFileSync(join(ROOT, "dist/THIRD-PARTY-LICENSES.txt"), "utf8")).toContain(licence);
});
