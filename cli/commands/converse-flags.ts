import type { Command } from "commander";
import { withSettingFlags } from "./flags.ts";

/** The flags of `brood` alone. */
export function withConverseFlags(command: Command): Command {
  return withSettingFlags(command)
    .option("-c, --continue", "reopen this project's last conversation")
    .option("--resume [run]", "reopen this conversation, or pick one from a list");
}
