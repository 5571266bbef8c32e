import type { BatchTask } from "../../protocol/plan.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import { summarizeTask, type TaskSummary } from "../../state/task-summary.ts";
import { failedChildrenOf } from "../../state/tree.ts";
import { signOf } from "../components/badge.tsx";
import { formatCost, formatNumber, nameOf } from "../text.ts";
import { describeCause } from "./local-paths.ts";
import { code, linesWithin, listWithin, paragraphs, row, tableHead } from "./markdown.ts";

const CHILDREN_BYTES = 6000;
const TASK_CHARACTERS = 60;
const ANSWER_CHARACTERS = 120;

/** The order in which tasks get a row when not all can. */
const rankOf = ({ status }: TaskSummary) => (status === "failed" ? 0 : status === "succeeded" ? 2 : 1);

export function tasksSection(snapshot: RunSnapshot, jobs: BatchTask[], room: number): string {
  const { run } = snapshot;
  const tasks = jobs.map((_, index) => summarizeTask(snapshot, index + 1));
  const rowOf = (task: TaskSummary) =>
    row(
      code(task.id),
      code(task.task, TASK_CHARACTERS),
      `${signOf(task.status)}\u00a0${task.status}`,
      task.result === null ? code(describeCause(run, task)) : code(task.result, ANSWER_CHARACTERS),
      formatCost(task.usage.cost),
    );
  const inOrder = linesWithin(room, tasks, rowOf);
  const shown = inOrder.length === tasks.length ? tasks : tasks.toSorted((a, b) => rankOf(a) - rankOf(b));
  const rows = shown === tasks ? inOrder : linesWithin(room, shown, rowOf);
  const leftOut = shown.slice(rows.length);
  return paragraphs(
    "### Tasks",
    `${countByStatus(tasks)}.`,
    [tableHead("Id", "Task", "Status", "Answer or cause", "Cost"), ...rows].join("\n"),
    leftOut.length > 0 &&
      `Left out: ${formatNumber(leftOut.length)} more (${countByStatus(leftOut)}). Failures come first. See ${code(`brood wait ${run.id}`)}.`,
  );
}

function countByStatus(tasks: TaskSummary[]): string {
  const groups = Map.groupBy(tasks, ({ status }) => status);
  return Array.from(groups, ([status, { length }]) => `${formatNumber(length)} ${status}`).join(", ");
}

export function failedChildrenSection(snapshot: RunSnapshot): string {
  const { run } = snapshot;
  const table = listWithin(
    { room: CHILDREN_BYTES, head: tableHead("Agent", "Task", "Cause"), command: `brood status ${run.id}` },
    failedChildrenOf(run),
    (agent) =>
      row(
        code(`${agent.id} ${nameOf(run, agent, "full")}`),
        code(agent.task, TASK_CHARACTERS),
        code(describeCause(run, agent.ended ?? {})),
      ),
  );
  return table && paragraphs("### Children that failed", table);
}
