import { UsageError } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import type { Drop } from "../findings.ts";
import { Fields, plainKey } from "../front-matter.ts";
import { isTypoOf } from "../nearest.ts";
import { AgentEntry } from "../settings-file.ts";

const TOOL_KEYS = ["tools", "allowedTools", "disallowedTools", "excludeTools", "permissionMode"];
const RESTRICTING_KEYS = [
  ...TOOL_KEYS,
  "permissions",
  "readOnly",
  "verify",
  "isolation",
  "runtime",
  "model",
  "maxTurns",
  "hooks",
];
const OWN_KEYS = ["name", ...Object.keys(AgentEntry.properties).filter((key) => key !== "prompt")];
const CLAUDE_CODE_KEYS = ["maxTurns", "readOnly"];
const PI_KEYS = [
  "thinking",
  "skill",
  "fallbackModels",
  "timeoutMs",
  "toolTimeoutMs",
  "allowedAgents",
  "maxSubagentDepth",
  "permission",
  "runner",
  "launcher",
];
/** Of no use to Brood, but common enough to be told from a line of a description. */
const UNUSED_KEYS = {
  color: "Brood gives agents no colours",
  memory: "an agent of Brood's keeps nothing from one run to the next",
  background: "the agent that delegates chooses whether to wait",
  mcpServers: "MCP servers come from the settings, and tools says which of them an agent has",
  initialPrompt: "an agent starts from its task",
};

/** Throws for a key that may restrict and that Brood cannot apply, and names every other that it does not apply. */
export function readFields(head: string, drop: Drop): Fields {
  const unused = Object.keys(UNUSED_KEYS);
  const fields = new Fields(head, [...TOOL_KEYS, ...OWN_KEYS, ...CLAUDE_CODE_KEYS, ...PI_KEYS, ...unused]);
  for (const key of ["runner", "launcher"].filter((key) => fields.get(key)))
    throw new UsageError(`Brood cannot start its ${key}. Use "runtime", with one of the settings' runtimes.`);
  // Dropping a misspelt `tools` would give the agent every tool. Other programs do have `mode` and `models`.
  for (const key of fields.others.filter((key) => !/^(mode|models)$/i.test(key))) {
    const meant = RESTRICTING_KEYS.find((valid) => isSlipFor(valid, key));
    if (meant) throw new UsageError(`Unknown key "${key}". Did you mean "${meant}"?`);
    if (/^(deny|denied|forbid|blocked|sandbox|restrict)|.tools$/i.test(key))
      throw new UsageError(`Brood cannot enforce the key "${key}". Use tools, disallowedTools or permissions.`);
  }
  for (const [key, why] of Object.entries(UNUSED_KEYS))
    if (fields.get(key) !== undefined) drop(`the key ${key}: ${why}`);
  const { others } = fields;
  if (others.length > 0) drop(`${others.length > 1 ? "the keys" : "the key"} ${others.join(", ")}: unknown to Brood`);
  return fields;
}

export function isSlipFor(valid: string, written: string): boolean {
  return isTypoOf(valid.toLowerCase(), written.toLowerCase(), valid.length > 6 ? 2 : 1);
}

/** One of Brood's own sections, with its keys as the settings spell them. What is wrong is left for validation to name. */
export function sectionOf(fields: Fields, key: "permissions" | "limits" | "timeouts" | "retry"): unknown {
  const section = fields.get(key);
  if (!isRecord(section)) return section;
  const valid = Object.keys(AgentEntry.properties[key].properties);
  const spelt = (written: string) => valid.find((name) => plainKey(name) === plainKey(written)) ?? written;
  const respelt = Object.fromEntries(Object.entries(section).map(([name, value]) => [spelt(name), value]));
  if (Object.keys(respelt).length < Object.keys(section).length)
    throw new UsageError(`${key} has one key twice, in different letter cases. Keep one.`);
  return respelt;
}
