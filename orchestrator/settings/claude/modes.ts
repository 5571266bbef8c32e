import { join } from "node:path";
import type { RuleSet } from "../../../protocol/rules/rule.ts";
import { plainKey } from "../front-matter.ts";
import { type ClaudeSettings, claudeFolder, pathFrom } from "../paths.ts";
import { valueAt } from "../validate.ts";
import { allowedBy, type ClaudeReading, listIn, permissionsIn, rulesIn } from "./rules.ts";

/** Commands that Claude Code runs unasked in every mode. */
const READ_ONLY = "ls,cat,echo,pwd,head,tail,grep,wc,which,diff,stat,du,cd,git status,git log,git diff,git show"
  .split(",")
  .map((command) => `bash(${command} *)`);

const ONLY_BY_RULE = "Brood runs every call that no deny or ask rule matches";
const PROMPTING_MODES = ["default", "manual", "acceptedits", "auto", "bypasspermissions", "delegate"];
const FENCE = "blockReadsOutsideWorkingDirectories";

/** What Claude Code's `permissions` say beside `deny` and `ask`. Whatever of it is not applied is named. */
export function readClaudeModes(reading: ClaudeReading): RuleSet[] {
  const { where, findings } = reading;
  // A local file comes with a clone as easily as any other, so only a trusted one may loosen the user's.
  const own = where.claude.filter(({ scope }) => scope === "user" || (scope === "local" && where.isTrusted));
  const choices = new Map<ClaudeSettings | undefined, ClaudeSettings[]>(
    [where.claude, own].map((files) => [files.findLast(modeOf), files]),
  );
  choices.delete(undefined);
  const allowing = new Set([...choices].flatMap(([file, files]) => (file && isDontAsk(file) ? files : [])));
  const allowed = new Map(Array.from(allowing, (file) => [file, allowedBy(file, reading)]));
  const fence = where.claude.find((file) => valueAt(permissionsIn(file), FENCE) === true);

  for (const file of where.claude) {
    const drop = (what: string) => findings.drop(file.path, what);
    const rules = rulesIn(file, "allow");
    const whyNot = allowing.size > 0 ? "a project cannot loosen your own defaultMode" : ONLY_BY_RULE;
    if (rules.length > 0 && !allowing.has(file)) drop(`the allow rules ${rules.join(", ")}: ${whyNot}`);
    if (modeOf(file) && !choices.has(file)) drop(`defaultMode ${modeOf(file)}: a later file sets another`);
    for (const key of Object.keys(permissionsIn(file))) {
      const why = whyUnused(plainKey(key), fence && mayOpen(file, fence, own));
      if (why) drop(`the key permissions.${key}: ${why}`);
    }
  }
  const modes = [...choices].flatMap(([file, files]) => {
    const allow = files.flatMap((each) => allowed.get(each) ?? []);
    return file ? modeRules(file, allow, reading) : [];
  });
  const opening = where.claude.filter((file) => fence && mayOpen(file, fence, own));
  return fence ? [...modes, fenceRules(fence, opening, reading)] : modes;
}

const modeOf = (file: ClaudeSettings) => String(valueAt(permissionsIn(file), "defaultMode") ?? "");
const isDontAsk = (file: ClaudeSettings) => plainKey(modeOf(file)) === "dontask";
const mayOpen = (file: ClaudeSettings, fence: ClaudeSettings, own: ClaudeSettings[]) =>
  own.includes(file) || !own.includes(fence);

function whyUnused(key: string, opensFence: boolean | undefined): string | undefined {
  if (["deny", "ask", "allow", "defaultmode", plainKey(FENCE)].includes(key)) return undefined;
  if (key.startsWith("disable")) return "Brood has no such mode";
  if (key !== "additionaldirectories") return "Brood has no such setting";
  if (opensFence === undefined) return "Brood's tools reach every folder, unless a rule or the sandbox forbids it";
  return opensFence ? undefined : `a project cannot loosen your own ${FENCE}`;
}

function modeRules(file: ClaudeSettings, allow: string[], { findings, refuse }: ClaudeReading): RuleSet[] {
  const mode = modeOf(file);
  const set = { deny: [], ask: ["bash", "write", "mcp__*"], allow: READ_ONLY, origin: "claude" as const };
  const because = `defaultMode is ${mode} in ${file.path}`;
  if (plainKey(mode) === "plan") return [{ ...set, reason: `${because}.` }];
  if (isDontAsk(file)) {
    const reason = `${because}, and no allow rule covers it.`;
    return [{ ...set, ask: [...set.ask, "fetch"], allow: [...READ_ONLY, ...allow], refuses: true, reason }];
  }
  if (PROMPTING_MODES.includes(plainKey(mode))) findings.drop(file.path, `defaultMode ${mode}: ${ONLY_BY_RULE}`);
  else refuse(file, `Brood does not know the defaultMode "${mode}", which may restrict. Correct it, or remove it.`);
  return [];
}

function fenceRules(fence: ClaudeSettings, opening: ClaudeSettings[], { where }: ClaudeReading): RuleSet {
  const added = opening.flatMap((file) => listIn(file, permissionsIn(file), "additionalDirectories", "folders"));
  const folders = [
    where.project,
    join(claudeFolder(where.env), "skills"),
    ...added.map((folder) => pathFrom(where.project, folder, where.env)),
  ];
  const ask = ["read", "find", "ls"];
  const allow = ask.flatMap((tool) => folders.map((folder) => `${tool}(/${folder}/**)`));
  return { deny: [], ask, allow, origin: "claude", refuses: true, reason: `${FENCE} is set in ${fence.path}.` };
}
