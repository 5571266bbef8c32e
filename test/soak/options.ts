import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { KINDS } from "./kinds.ts";

/** Far below what any kind of run lands, so that only a soak that is stuck meets its limit. */
const LEAST_FAULTS_A_MINUTE = 30;
const SPARE_MINUTES = 5;

function readArguments() {
  const text = { type: "string" };
  const options = { faults: text, seed: text, jobs: text, minutes: text, only: text };
  try {
    return parseArgs({ options: { ...options, "keep-alive": { type: "boolean" } } }).values;
  } catch (error) {
    return refuse(error.message);
  }
}

export function readOptions() {
  const values = readArguments();
  const number = (name, otherwise) => {
    if (values[name] === undefined) return otherwise;
    if (!/^[1-9]\d{0,5}$/.test(values[name]))
      refuse(`--${name} takes a whole number from 1 to 999999, not "${values[name]}".`);
    return Number(values[name]);
  };
  const known = Object.keys(KINDS);
  const kinds = [...new Set(values.only?.split(",") ?? known)];
  for (const kind of kinds)
    if (!known.includes(kind)) refuse(`--only takes some of ${known.join(",")}, not "${kind}".`);
  const faults = number("faults", 1000);
  return {
    faults,
    kinds,
    seed: number("seed", 1),
    // A run spends much of its time waiting for a clock.
    jobs: number("jobs", availableParallelism() + 1),
    // A timer cannot be set for longer.
    minutes: Math.min(number("minutes", SPARE_MINUTES + Math.ceil(faults / LEAST_FAULTS_A_MINUTE)), 35_000),
    keepsAllAlive: values["keep-alive"] ?? false,
  };
}

function refuse(message) {
  console.error(message);
  process.exit(2);
}
