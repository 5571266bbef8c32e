import { formatTokens } from "../../dashboard/text.ts";
import { loadSettings } from "../../orchestrator/settings/load.ts";
import { HOSTED_PROVIDERS } from "../../orchestrator/settings/models/built-in-providers.ts";
import { type UsableModel, usableModels } from "../../orchestrator/settings/servers/usable-models.ts";
import { redact } from "../../protocol/secrets.ts";
import { print, printJson, tell } from "../output/print.ts";
import { table } from "../output/table.ts";
import type { Invocation } from "../program.ts";

const UNKNOWN = "?";
const LEGEND =
  "Prices are USD a million tokens, and + is more for a long prompt. * is the default model, and ? unknown.";

export async function models({ cwd, options: { config, json } }: Invocation<{ json?: boolean }>) {
  const settings = await loadSettings({ cwd, flags: { config }, env: process.env });
  const { models, notes } = await usableModels(settings.models);
  for (const note of notes) tell(redact(note, settings.secrets));
  if (json) return printJson([models]);
  if (models.length === 0) {
    const keys = HOSTED_PROVIDERS.map(({ keys }) => keys[0]).join(", ");
    return print(`There is no model to use. Start Ollama and pull one, or set one of these:\n${keys}`);
  }
  const rows = [["MODEL", "WINDOW", "INPUT", "OUTPUT", "IMAGES", "EFFORT"], ...models.map(rowOf)];
  await print(`${table(rows, Number.MAX_SAFE_INTEGER)}\n\n${LEGEND}`);
}

function rowOf({ name, isDefault, contextWindow, price, efforts, images }: UsableModel): string[] {
  const dollars = (amount?: number) =>
    amount === undefined ? UNKNOWN : `$${amount.toFixed(3).replace(/0$/, "")}${price?.tiers?.length ? "+" : ""}`;
  return [
    isDefault ? `${name} *` : name,
    contextWindow === null ? UNKNOWN : formatTokens(contextWindow),
    dollars(price?.input),
    dollars(price?.output),
    images === null ? UNKNOWN : images ? "yes" : "no",
    efforts === null ? UNKNOWN : efforts.join(" ") || "-",
  ];
}
