import { parseArgs } from "node:util";

/** A program's options and operands. `valued` lists the options that take a value, each as `short:long`. */
export function tokensOf(args: string[], valued: string) {
  const known = valued.split(" ").map((entry) => {
    const [short, long] = entry.split(":");
    return [long || short, { type: "string", ...(short ? { short } : {}) }];
  });
  return parseArgs({ args, options: Object.fromEntries(known), strict: false, tokens: true }).tokens;
}
