import type { ReadableRow, RunRow } from "../state/run-row.ts";
import { namesOf } from "../system/text/names.ts";
import { describeAsking, oneLine } from "./text.ts";

/** Why a run needs a person, as one sanitized line. */
export function describeNeed(row: RunRow): string | undefined {
  switch (row.need) {
    case "asks": {
      const [first] = row.pendingInputs;
      const more = row.inputCount > 1 ? ` (and ${row.inputCount - 1} more)` : "";
      return `Agent ${first?.agent} ${describeAsking(first?.kind)}${more}: ${oneLine(first?.text ?? "")}`;
    }
    case "stuck":
      return row.stuck.length > 1 ? `Agents ${namesOf(row.stuck)} are stuck` : `Agent ${row.stuck[0]} is stuck`;
    case "died":
    case "suspended":
      return oneLine(row.message ?? `Suspended: ${row.cause}`);
    default:
      return undefined;
  }
}

/** How a run stands, in one word. */
export function describeRow(row: RunRow) {
  if (row.status === "unreadable") return row.status;
  if (row.resumesAt !== undefined) return "resuming";
  return row.need ?? (row.status === "running" && row.paused ? "paused" : row.status);
}

export const nameRow = ({ name, title }: Pick<ReadableRow, "name" | "title">) =>
  oneLine(name ? `${name}: ${title}` : title);

/** The last name of a run's project folder. */
export const nameProject = ({ project }: Pick<ReadableRow, "project">) => oneLine(project.split("/").at(-1) ?? "");
