import { dirname } from "node:path";
import type { RuleSet } from "../../../protocol/rules/rule.ts";
import { isRecord } from "../../../system/is-record.ts";
import { plainKey } from "../front-matter.ts";
import { type ClaudeSettings, pathFrom } from "../paths.ts";
import { valueAt } from "../validate.ts";
import { type ClaudeReading, listIn } from "./rules.ts";
import { inClaudeFile, objectOf, ownFiles } from "./settings.ts";

const AS_RULES = /^(filesystem\.(denyread|allowread|denywrite)|network\.denieddomains)$/;

/**
 * Claude Code's sandbox asks a person where Brood's refuses, so its lists would not do here. The person decides on
 * Brood's own, and what theirs denies becomes rules. `isDecided`: Brood's is on, or the user's own settings turn it off.
 */
export function readClaudeSandbox(reading: ClaudeReading, isDecided: boolean): RuleSet[] {
  const { where, findings, hasTool, refuse } = reading;
  const switches = where.claude.filter((file) => valueAt(sandboxIn(file), "enabled") !== undefined);
  const ofUser = ownFiles(where).filter((file) => switches.includes(file));
  const enabling = [ofUser.at(-1), switches.at(-1)].find(
    (file) => file && String(valueAt(sandboxIn(file), "enabled")) === "true",
  );
  if (enabling && !isDecided && hasTool("bash"))
    refuse(
      enabling,
      "Claude Code's sandbox is on, and Brood's is not. Give --sandbox, or set `sandbox` in your own Brood settings: " +
        "to true, to its paths and hosts, or to false to go without.",
    );

  return where.claude.flatMap((file) => {
    const { asRules = [], unused = [] } = Object.groupBy(keysIn(sandboxIn(file)), (key) =>
      enabling && AS_RULES.test(plainKey(key)) ? "asRules" : "unused",
    );
    const named = (keys: string[]) => keys.map((key) => `sandbox.${key}`).join(", ");
    if (unused.length > 0) findings.drop(file.path, `${named(unused)}: Brood's own \`sandbox\` setting decides`);
    if (asRules.length === 0) return [];
    findings.drop(file.path, `part of ${named(asRules)}: they hold as rules, which do not look into programs`);
    return denialsOf(file, reading);
  });
}

const sandboxIn = ({ path, values }: ClaudeSettings) =>
  inClaudeFile(path, () => objectOf(valueAt(values, "sandbox"), "sandbox"));

const keysIn = (sandbox: Record<string, unknown>) =>
  Object.entries(sandbox).flatMap(([key, value]) =>
    isRecord(value) ? Object.keys(value).map((inner) => `${key}.${inner}`) : key,
  );

function denialsOf(file: ClaudeSettings, { where }: ClaudeReading): RuleSet {
  const list = (section: string, key: string) => listIn(file, valueAt(sandboxIn(file), section), key, "names");
  const folder = file.scope === "user" ? dirname(file.path) : dirname(dirname(file.path));
  const rules = (tool: string, key: string) =>
    list("filesystem", key).map((path) => `${tool}(/${pathFrom(folder, path, where.env)})`);
  return {
    deny: [...rules("write", "denyWrite"), ...list("network", "deniedDomains").map((host) => `fetch(domain:${host})`)],
    ask: rules("read", "denyRead"),
    allow: rules("read", "allowRead"),
    origin: "claude",
    refuses: true,
    reason: `sandbox.filesystem.denyRead has it, in ${file.path}.`,
  };
}
