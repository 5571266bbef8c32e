import { domainIn, parseHost } from "../../../protocol/rules/host-pattern.ts";
import { FILE_TOOLS } from "../../../protocol/rules/rule.ts";
import { UsageError } from "../../../system/errors.ts";

/** Claude Code's `Tool(parameter:value)`. */
const PARAMETER = /^([\w-]+)\s*:\s*(.*)$/s;
/** Arguments of Claude Code's tools that Brood's lack, so that no call has them. */
const ABSENT: Record<string, RegExp> = {
  bash: /^(run_in_background|dangerouslyDisableSandbox|description)$/,
  fetch: /^prompt$/,
  delegate: /^(model|description|resume|name|team_name|mode)$/,
};
const OF_FILE_TOOLS = /^(offset|limit|pages|content|old_string|new_string|replace_all|pattern|glob|type|output_mode)$/;
const OF_DELEGATE = new Map([
  ["run_in_background", "background:"],
  ["prompt", "task:"],
  ["subagent_type", ""],
]);

/** Why a pattern is about no call that Brood's tool can make. */
export function whyIdle(tool: string, pattern: string): string | undefined {
  const [, parameter = ""] = PARAMETER.exec(pattern) ?? [];
  if (Object.hasOwn(ABSENT, tool) && ABSENT[tool]?.test(parameter)) return `${tool} has no argument ${parameter}`;
  return FILE_TOOLS.includes(tool) && pattern.startsWith("!") ? "Brood's patterns have no exceptions" : undefined;
}

/** The patterns that say to Brood's tool what this one means. Throws for one that would never match what it is about. */
export function patternsFor(tool: string, pattern: string): string[] {
  if (tool === "bash") return pattern.split(/(?<=[ :]\*)\s*,\s*/).flatMap(commandPatterns);
  if (tool === "fetch") return pattern.split(/\s*,\s*(?=domain)|,\s+/i).map(urlPattern);
  if (tool === "delegate") return agentPatterns(pattern);
  return [FILE_TOOLS.includes(tool) ? pathPattern(pattern) : pattern];
}

function commandPatterns(pattern: string): string[] {
  const [, parameter, value = ""] = PARAMETER.exec(pattern) ?? [];
  // `timeout:*` and `command:*` are about the programs of those names.
  if (parameter === "timeout" && /^\d/.test(value))
    throw new UsageError("Brood's rules do not match a command's timeout. Set timeouts.tool.");
  const command = parameter === "command" && value !== "*" ? value : pattern;
  // As written, `curl:* | sh` would need a colon after the program's name.
  return [...new Set([command, command.replace(/^([\w. /-]+):\*(?=.)/, "$1 *")])].filter(Boolean);
}

function urlPattern(pattern: string): string {
  const isBareHost = /^(localhost|[^*]*\.|\*\.)/i.test(pattern) && parseHost(pattern);
  const domain = isBareHost ? pattern : domainIn(pattern);
  if (domain !== undefined && parseHost(domain)) return isBareHost ? `domain:${pattern}` : pattern;
  const url = pattern.replace(/^url\s*:\s*/, "");
  if (/^(https?:|http\*|\*)/i.test(url)) return url;
  throw new UsageError("Write domain: and a host, as in domain:example.com, or a URL such as https://example.com/a/*.");
}

function agentPatterns(pattern: string): string[] {
  const [, parameter = "", value] = PARAMETER.exec(pattern) ?? [];
  const own = OF_DELEGATE.get(parameter);
  if (own !== undefined) return [own + value];
  return parameter === "task" ? [pattern] : pattern.split(/\s*,\s*/).filter(Boolean);
}

function pathPattern(pattern: string): string {
  const [, parameter = "", value = ""] = PARAMETER.exec(pattern) ?? [];
  if (OF_FILE_TOOLS.test(parameter)) throw new UsageError(`Brood's rules match a file's path, not ${parameter}.`);
  const path = /^(file_)?path$/.test(parameter) ? value : pattern;
  if (/^\$\{?[A-Z_]+\}?\//.test(path))
    throw new UsageError("A pattern has no variables. Start it with ~/ for your home folder, or ./ for the project.");
  return path;
}
