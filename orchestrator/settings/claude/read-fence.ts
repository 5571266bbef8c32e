import { basename, dirname } from "node:path";
import type { RuleSet } from "../../../protocol/rules/rule.ts";
import { SKILL_FILE } from "../files.ts";
import { Findings } from "../findings.ts";
import { type ClaudeSettings, pathFrom, type Where } from "../paths.ts";
import { findSkills } from "../skills.ts";
import { valueAt } from "../validate.ts";
import { type ClaudeReading, listIn, permissionsIn } from "./rules.ts";
import { ownFiles } from "./settings.ts";

const FENCE = "blockReadsOutsideWorkingDirectories";
const ADDED = "additionalDirectories";
const TOOLS = ["read", "find", "ls"];

/** Claude Code's ban on reading outside the working folders, and the folders that its settings add to those. */
export function readClaudeFence({ where, findings }: ClaudeReading): RuleSet[] {
  const own = ownFiles(where);
  const fence = [...own, ...where.claude].find((file) => valueAt(permissionsIn(file), FENCE) === true);
  const added = where.claude.flatMap((file) => {
    if (valueAt(permissionsIn(file), ADDED) === undefined) return [];
    if (fence && (own.includes(file) || !own.includes(fence))) return foldersAddedBy(file, where);
    const why = fence
      ? `a project cannot loosen your own ${FENCE}`
      : "Brood's tools reach every folder, unless a rule or the sandbox forbids it";
    findings.drop(file.path, `the key permissions.${ADDED}: ${why}`);
    return [];
  });
  if (!fence) return [];
  const open = [where.project, ...added, ...skillPaths(where)];
  const allow = TOOLS.flatMap((tool) => open.map((path) => `${tool}(/${path})`));
  return [
    { deny: [], ask: TOOLS, allow, origin: "claude", refuses: true, reason: `${FENCE} is set in ${fence.path}.` },
  ];
}

const foldersAddedBy = (file: ClaudeSettings, { project, env }: Where) =>
  listIn(file, permissionsIn(file), ADDED, "folders").map((folder) => pathFrom(project, folder, env));

/** An agent is told to read these. What is wrong with a skill is named when it is listed. */
const skillPaths = (where: Where) =>
  findSkills(where, new Findings()).flatMap(({ prompt }) => {
    if (!prompt) return [];
    return SKILL_FILE.test(basename(prompt.path)) ? dirname(prompt.path) : prompt.path;
  });
