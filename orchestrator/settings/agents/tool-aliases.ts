import { UsageError, within } from "../../../system/errors.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import { checkTool, isBuiltIn, isMcpName, type ToolAlias, type ToolSources, toolsNamed } from "./tool-names.ts";
import { whyAbsent } from "./tool-rules.ts";

/** For one name the last layer wins, but never a project's over the user's own. */
export function toolAliasesOf(layers: Layer[], sources: Omit<ToolSources, "aliases">, findings: Findings): ToolAlias[] {
  const aliases = new Map<string, ToolAlias>();
  const machines = new Set<string>();
  for (const { source, inProject, ofMachine, values } of layers) {
    for (const [name, written] of Object.entries(values.toolAliases ?? {})) {
      const tool = within(`${source}: toolAliases.${name}`, () => {
        if (isBuiltIn(name)) throw new UsageError("Brood has that tool. An alias is for one that it lacks.");
        if (written.includes("*")) throw new UsageError("An alias is for one tool, named without a star.");
        // The user's settings hold in every project, and a server may be there in only some.
        return isMcpName(written) ? toolsNamed(written, sources)?.[0] : checkTool(written, sources)[0];
      });
      if (!tool) {
        findings.drop(source, `the alias ${name} for ${written}: ${whyAbsent(written)}`);
        continue;
      }
      const earlier = aliases.get(name.toLowerCase());
      if (ofMachine) machines.add(name.toLowerCase());
      // The rules of both sides know the tool by this name.
      else if (!inProject && machines.has(name.toLowerCase()) && tool !== earlier?.tool)
        throw new UsageError(`${source}: toolAliases.${name} is ${tool}, and on this machine it is ${earlier?.tool}.`);
      if (!inProject || !earlier || earlier.inProject) aliases.set(name.toLowerCase(), { name, tool, inProject });
      else if (tool !== earlier.tool)
        findings.warn(`A project cannot change your own toolAliases.${name}, so it stays ${earlier.tool}.`);
    }
  }
  return [...aliases.values()];
}
