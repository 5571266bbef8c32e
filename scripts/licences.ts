import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(licen[cs]e|copying)([-_.].*)?$/i;
/** Apache's licence asks that a NOTICE be passed on too. */
const NOTICE_FILE = /^(notice|third[-_]?party[-_]?(notices?|licen[cs]es?))(\.(md|txt))?$/i;
const RULE = `\n\n${"=".repeat(80)}\n\n`;

/** The licences of the packages that these files come from. Their paths are relative to `root`, as in a metafile. */
export function collectLicences(root: string, inputs: string[]): string {
  const folders = new Set(inputs.flatMap((input) => PACKAGE_FOLDER.exec(input)?.[0] ?? []));
  // One version of a package may be installed in several places.
  const sections = new Set(Array.from(folders, (folder) => describePackage(resolve(root, folder))));
  return `${["Brood's bundles hold code from these packages.", ...[...sections].sort()].join(RULE)}\n`;
}

function describePackage(folder: string): string {
  const manifest: { name: string; version: string; license?: unknown } = JSON.parse(
    readFileSync(join(folder, "package.json"), "utf8"),
  );
  const title = `${manifest.name} ${manifest.version}`;
  const named = typeof manifest.license === "string" && manifest.license;
  const licences = readFiles(folder, LICENCE_FILE);
  if (licences.length === 0 && !named)
    throw new Error(`${title} is bundled, but has neither a licence file nor a "license" field. It is in ${folder}`);
  return [
    named ? `${title} (${named})` : title,
    ...(licences.length > 0 ? licences : ["The package names this licence, and comes without its text."]),
    ...readFiles(folder, NOTICE_FILE),
  ].join("\n\n");
}

function readFiles(folder: string, pattern: RegExp): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && pattern.test(entry.name))
    .map(({ name }) => readFileSync(join(folder, name), "utf8").trim());
}
