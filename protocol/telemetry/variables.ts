import { clipLine } from "../../system/text/clip.ts";

/** The most that the specification asks for, and that a timer takes. */
const MAX_INTEGER = 2 ** 31 - 1;

/** Names without their `OTEL_`. The first that has a valid value counts. */
type Names = string | string[];

/** Reads `OTEL_*` variables as their specification says: an empty one is unset, and so is a wrong one, with a warning. */
export class Variables {
  readonly warnings = new Set<string>();
  readonly #env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  text(name: string): string | undefined {
    return this.#env[`OTEL_${name}`]?.trim() || undefined;
  }

  warn(name: string, problem: string): void {
    this.warnings.add(`OTEL_${name} ${problem}.`);
  }

  choice<const Choice extends string>(names: Names, choices: readonly Choice[]): Choice | undefined {
    return this.#parse(names, oneOf(choices), (text) => choices.find((choice) => choice === text.toLowerCase()));
  }

  isTrue(names: Names): boolean {
    return this.choice(names, ["true", "false"]) === "true";
  }

  integer(names: Names, min = 0, max = Number.POSITIVE_INFINITY): number | undefined {
    const range = Number.isFinite(max) ? `from ${min} to ${max}` : `of ${min} or more`;
    return this.#parse(names, `a whole number ${range}`, (text) => wholeNumber(text, min, max));
  }

  milliseconds(names: Names, min = 0): number | undefined {
    const wanted = `a whole number of milliseconds${min > 0 ? ` of ${min} or more` : ""}`;
    return this.#parse(names, wanted, (text) => wholeNumber(text, min));
  }

  /** Zero means no limit. */
  timeout(names: Names): number | undefined {
    const ms = this.milliseconds(names);
    return ms === 0 ? MAX_INTEGER : ms;
  }

  ratio(name: string): number | undefined {
    const isRatio = (text: string) => /^\+?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) && Number(text) <= 1;
    return this.#parse(name, "a number from 0 to 1", (text) => (isRatio(text) ? Number(text) : undefined));
  }

  /** Undefined if it has none of the choices. */
  list<const Choice extends string>(name: string, choices: readonly Choice[]): Choice[] | undefined {
    const given = this.#items(name).map((item) => item.toLowerCase());
    const unknown = given.filter((item) => !choices.some((choice) => choice === item));
    if (unknown.length > 0)
      this.warn(name, `has "${clipLine(unknown.join(), 60)}", which is ignored: Brood takes ${oneOf(choices)}`);
    const known = choices.filter((choice) => given.includes(choice));
    return known.length > 0 ? known : undefined;
  }

  /** Of `key=value,key=value`, percent-encoded. An entry that cannot be read is undefined. */
  pairs(name: string): ([string, string] | undefined)[] {
    return this.#items(name).map((item) => {
      const at = item.indexOf("=");
      const decode = (text: string) => decodeURIComponent(text.trim());
      try {
        return at > 0 ? [decode(item.slice(0, at)), decode(item.slice(at + 1))] : undefined;
      } catch {
        return undefined;
      }
    });
  }

  #items(name: string): string[] {
    return (this.text(name) ?? "").split(",").flatMap((item) => item.trim() || []);
  }

  #parse<Value>(names: Names, wanted: string, parse: (text: string) => Value | undefined): Value | undefined {
    for (const name of [names].flat()) {
      const text = this.text(name);
      if (text === undefined) continue;
      const value = parse(text);
      if (value !== undefined) return value;
      this.warn(name, `is ignored: it takes ${wanted}, not "${clipLine(text, 60)}"`);
    }
    return undefined;
  }
}

const oneOf = (choices: readonly string[]) => `${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}`;

function wholeNumber(text: string, min: number, max = Number.POSITIVE_INFINITY): number | undefined {
  const value = Number(text);
  return /^\+?\d+$/.test(text) && value >= min && value <= max ? Math.min(value, MAX_INTEGER) : undefined;
}
