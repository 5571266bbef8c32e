import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Findings } from "../findings.ts";
import { byKind } from "../source-folders.ts";
import { markdownAt, staysInside } from "./manifest.ts";
import type { Parts } from "./parts.ts";

const FOLDERS = { agents: "agents", skills: "skills", prompts: "commands" };
const INSTRUCTIONS = /^(rules|(claude|agents)\.md)$/i;

/** A collection is often laid out as a project is. Gives what its `.claude` adds to a package, and names the rest. */
export function readProjectLayout(root: string, findings: Findings): Parts["folders"] {
  const claude = join(root, ".claude");
  const isThere = existsSync(claude) && statSync(claude).isDirectory() && staysInside(root, claude, findings);
  const inner = isThere ? readdirSync(claude) : [];
  const instructions = "all of it: a package brings no instructions. To have them, copy them to ~/.claude";
  for (const name of readdirSync(root)) if (INSTRUCTIONS.test(name)) findings.drop(join(root, name), instructions);
  for (const name of inner.filter((name) => !Object.values(FOLDERS).includes(name)))
    findings.drop(
      join(claude, name),
      INSTRUCTIONS.test(name) ? instructions : "all of it: of .claude, a package brings agents, commands and skills",
    );
  return byKind((kind) =>
    inner.includes(FOLDERS[kind]) ? markdownAt(root, join(claude, FOLDERS[kind]), findings) : [],
  );
}
