import { UsageError } from "../../../system/errors.ts";
import type { Findings } from "../findings.ts";
import { type Layer, lastOf, ownOf } from "../layers.ts";

const FAMILIES = new Map([
  ["sonnet", "anthropic/claude-sonnet-5-6"],
  ["opus", "anthropic/claude-opus-5-6"],
  ["haiku", "anthropic/claude-haiku-5-5"],
  ["fable", "anthropic/claude-fable-5-2"],
]);

/** Claude Code's agent files name these, and an agent that cannot have one inherits its model. */
export const isFamily = (name: string) => FAMILIES.has(name.toLowerCase());

export const providerOf = (name: string | undefined) => name?.split("/", 1)[0]?.toLowerCase();

/** What the names of models stand for, whether or not those models can be used. */
export class ModelNames {
  /** By lower-case name. */
  readonly aliases = new Map<string, string>();
  /** The model that the settings name, as `provider/id` if it can be read as one. */
  readonly chosen: string | undefined;
  /** The run's model. */
  readonly model: string | undefined;
  /** The same without the project's settings. */
  readonly own: ModelNames;

  /** A project may choose another model of the provider that the user chose, but no other provider. */
  constructor(layers: Layer[], byDefault: string | undefined, findings: Findings) {
    const hasProject = layers.some(({ inProject }) => inProject);
    this.own = hasProject ? new ModelNames(ownOf(layers), byDefault, findings) : this;
    for (const { source, values } of layers) {
      for (const [alias, name] of Object.entries(values.modelAliases ?? {})) {
        if (alias.includes("/")) throw new UsageError(`${source}: The alias "${alias}" must be a name with no slash.`);
        this.aliases.set(alias.toLowerCase(), name);
      }
    }
    for (const alias of this.own.aliases.keys())
      this.aliases.set(
        alias,
        keepProvider(`modelAliases.${alias}`, this.fullName(alias), this.own.fullName(alias), findings),
      );
    const written = lastOf(layers, ({ model }) => model);
    const [chosen, own] = [written && this.fullName(written), this.own.chosen];
    this.chosen = own ? keepProvider("model", chosen, own, findings) : chosen;
    this.model = this.chosen ?? byDefault;
  }

  fullName(written: string): string {
    const name = this.aliases.get(written.trim().toLowerCase()) ?? written.trim();
    return FAMILIES.get(name.toLowerCase()) ?? (/^claude-[^/]+$/.test(name) ? `anthropic/${name}` : name);
  }

  /** What an agent's `model` stands for. Undefined for a bare name that means nothing in this run. */
  ofAgent(written: string | undefined): string | undefined {
    if (written === undefined) return undefined;
    const name = this.fullName(written);
    if (written.includes("/") || this.aliases.has(written.trim().toLowerCase())) return name;
    // A key that happens to be set must not send a run on another provider to Anthropic.
    return name.includes("/") && providerOf(this.model) === "anthropic" ? name : undefined;
  }
}

/** The model that all the settings give, unless that leaves the provider of the one that the user's own give. */
export function keepProvider(key: string, wanted: string | undefined, own: string, findings: Findings): string {
  if (wanted && providerOf(wanted) === providerOf(own)) return wanted;
  if (wanted)
    findings.warn(`A project cannot move your own ${key} to another provider, so it stays ${own}, not ${wanted}.`);
  return own;
}
