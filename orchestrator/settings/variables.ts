import { UsageError } from "../../system/errors.ts";

/** `${NAME}`, `${env:NAME}` or `${NAME:-default}`. */
export const VARIABLE = /\$\{(?:env:)?([^{}]{1,200}?)(?::-([^{}]*))?\}/g;

export function expandVariables(value: string | number | boolean, variables: NodeJS.ProcessEnv): string {
  return String(value).replace(VARIABLE, (_, name: string, otherwise?: string) => {
    const found = otherwise === undefined ? variables[name] : variables[name] || otherwise;
    if (typeof found !== "string") throw new UsageError(`The value needs the variable ${name}, which is not set.`);
    return found;
  });
}

/** The variable that stands for a plugin's `${user_config.KEY}`. */
export const optionVariable = (key: string) => `CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`;

/** Fills in only these, and leaves every other `${NAME}` as it is: the text may be a prompt or a shell script. */
export function fillVariables(text: string, variables: Record<string, string> = {}): string {
  return text.replace(/\$\{(user_config\.)?(\w+)\}/g, (whole, isOption: string | undefined, written: string) => {
    const name = isOption ? optionVariable(written) : written;
    return Object.hasOwn(variables, name) ? (variables[name] ?? whole) : whole;
  });
}

/** A value from an `.env` file saved on Windows ends in a carriage return. */
export function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return (Object.hasOwn(env, name) && env[name]?.trim()) || undefined;
}
