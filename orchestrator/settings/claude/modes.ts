import type { RuleSet } from "../../../protocol/rules/rule.ts";
import { plainKey } from "../front-matter.ts";
import type { ClaudeSettings, Where } from "../paths.ts";
import type { Settings } from "../settings.ts";
import { valueAt } from "../validate.ts";
import { managedSwitch } from "./managed.ts";
import { allowedBy, type ClaudeReading, permissionsIn, rulesIn } from "./rules.ts";
import { ownFiles } from "./settings.ts";

/** Commands that Claude Code runs unasked in every mode. */
const READ_ONLY = "ls,cat,echo,pwd,head,tail,grep,wc,which,diff,stat,du,cd,git status,git log,git diff,git show"
  .split(",")
  .map((command) => `bash(${command} *)`);
const CHANGING = ["bash", "write", "mcp__*"];

const ONLY_BY_RULE = "Brood runs every call that no deny or ask rule matches";
const PROMPTING_MODES = ["default", "manual", "acceptedits", "auto", "bypasspermissions", "delegate"];

/** The rules that Claude Code's modes come to: those of the settings' `defaultMode`, and those of each agent's own. */
export function readClaudeModes(reading: ClaudeReading): { rules: RuleSet[]; agentModes: Settings["agentModes"] } {
  const { where, agents, findings } = reading;
  const allowRules = new AllowRules(reading);

  // The last file with a mode decides. If that is a project's, the user's own mode holds beside it.
  const own = ownFiles(where);
  const deciding = new Set([where.claude, own].flatMap((files) => files.findLast(modeOf) ?? []));
  for (const file of where.claude.filter((file) => modeOf(file) && !deciding.has(file)))
    findings.drop(file.path, `defaultMode ${modeOf(file)}: a later file sets another`);
  const rules = [...deciding].flatMap((file) =>
    defaultModeRules(file, () => allowRules.under({ inProject: !own.includes(file) }), reading),
  );

  const agentModes: Settings["agentModes"] = new Map();
  for (const { name, dontAskIn } of agents.values()) {
    const sets = dontAskIn?.map((file) => dontAsk(`permissionMode is dontAsk in ${file.path}`, allowRules.under(file)));
    if (sets) agentModes.set(name, sets);
  }

  allowRules.nameUnused();
  return { rules, agentModes };
}

const modeOf = (file: ClaudeSettings) => String(valueAt(permissionsIn(file), "defaultMode") ?? "");

function defaultModeRules(
  file: ClaudeSettings,
  allowed: () => string[],
  { findings, refuse }: ClaudeReading,
): RuleSet[] {
  const mode = modeOf(file);
  const because = `defaultMode is ${mode} in ${file.path}`;
  if (plainKey(mode) === "plan")
    return [{ deny: [], ask: CHANGING, allow: READ_ONLY, origin: "claude", reason: `${because}.` }];
  if (plainKey(mode) === "dontask") return [dontAsk(because, allowed())];
  if (PROMPTING_MODES.includes(plainKey(mode))) findings.drop(file.path, `defaultMode ${mode}: ${ONLY_BY_RULE}`);
  else refuse(file, `Brood does not know the defaultMode "${mode}", which may restrict. Correct it, or remove it.`);
  return [];
}

const dontAsk = (because: string, allowed: string[]): RuleSet => ({
  deny: [],
  ask: [...CHANGING, "fetch"],
  allow: [...READ_ONLY, ...allowed],
  origin: "claude",
  refuses: true,
  reason: `${because}, and no allow rule covers it.`,
});

/** The settings' `allow` rules, which mean something to Brood only under `dontAsk`. */
class AllowRules {
  readonly #reading: ClaudeReading;
  readonly #used = new Map<ClaudeSettings, string[]>();

  constructor(reading: ClaudeReading) {
    this.#reading = reading;
  }

  /** Those that count under a mode of the project's, or under one of the user's own. */
  under({ inProject }: { inProject: boolean }): string[] {
    const { where } = this.#reading;
    const files = (inProject ? where.claude : ownFiles(where)).filter((file) => !isOverruled(file, where));
    for (const file of files) if (!this.#used.has(file)) this.#used.set(file, allowedBy(file, this.#reading));
    return files.flatMap((file) => this.#used.get(file) ?? []);
  }

  nameUnused(): void {
    const { where, findings } = this.#reading;
    for (const file of where.claude.filter((file) => !this.#used.has(file))) {
      const rules = rulesIn(file, "allow");
      if (rules.length > 0) findings.drop(file.path, `the allow rules ${rules.join(", ")}: ${this.#whyUnused(file)}`);
    }
  }

  #whyUnused(file: ClaudeSettings): string {
    if (isOverruled(file, this.#reading.where)) return "allowManagedPermissionRulesOnly is set";
    return this.#used.size > 0 ? "a project cannot loosen your own defaultMode or permissionMode" : ONLY_BY_RULE;
  }
}

const isOverruled = (file: ClaudeSettings, { claude }: Where) =>
  !file.isManaged && managedSwitch(claude, "allowManagedPermissionRulesOnly");
