import type { Findings } from "../findings.ts";
import { optionVariable, variable } from "../variables.ts";
import { Manifest } from "./manifest.ts";

/**
 * A plugin's `userConfig`, as variables: from the environment, as `configured` in Claude Code, or by default. A
 * sensitive one stays in the environment, so that no prompt can name it.
 */
export function optionVariables(
  options: Manifest,
  configured: Manifest | undefined,
  env: NodeJS.ProcessEnv,
  findings: Findings,
): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [key, written] of Object.entries(options.values)) {
    const option = new Manifest(options.path, written);
    const [name, isSensitive] = [optionVariable(key), option.get("sensitive") === true];
    if (isSensitive && variable(env, name)) continue;
    const value = variable(env, name) ?? (isSensitive ? undefined : configured?.get(key)) ?? option.get("default");
    const isRequired = option.get("required") === true;
    if (value !== undefined || !isRequired) variables[name] = String(value ?? "");
    if (value === undefined && (isRequired || isSensitive))
      findings.drop(options.path, `the option ${key}: it has no value here. Set the variable ${name}`);
  }
  return variables;
}

/** With each `${user_config.KEY}` as that option's variable. */
export const withOptionVariables = ({ values }: Manifest): Record<string, unknown> =>
  JSON.parse(
    JSON.stringify(values).replace(/\$\{user_config\.(\w+)\}/g, (_, key: string) => `\${${optionVariable(key)}}`),
  );
