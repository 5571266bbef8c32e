import type { TaskSummary } from "../../state/task-summary.ts";
import { describeProgress, formatCost, oneLine } from "../text.ts";
import { Badge } from "./badge.tsx";
import { useHref } from "./links.tsx";
import { LeftOut, LongTable } from "./long-table.tsx";
import { Markdown } from "./markdown.tsx";
import type { RunSheet } from "./sheet.ts";

/** A batch's tasks, those that failed first. Any other run has none. */
export function Tasks({ sheet: { batch, summary } }: { sheet: RunSheet }) {
  if (!batch) return null;
  const tasks = batch.tasks.items.toSorted((a, b) => Number(b.status === "failed") - Number(a.status === "failed"));
  const head = (
    <>
      <th>Task</th>
      <th>Status</th>
      <th>Answer or cause</th>
      <th className="number">Cost</th>
    </>
  );
  return (
    <>
      <p className="dim">{describeProgress(batch.progress)}</p>
      <LongTable
        className="tasks"
        head={head}
        shown={25}
        rows={tasks.map((task) => <Row key={task.id} task={task} />)}
      />
      <LeftOut count={batch.tasks.leftOut} what="more tasks" command={`brood report ${summary.run} -o FILE`} />
    </>
  );
}

function Row({ task }: { task: TaskSummary }) {
  const [id, address] = [<b key="id">{oneLine(task.id)}</b>, useHref({ agent: task.agent ?? "" })];
  return (
    <tr>
      <td>
        {task.agent ? (
          <a className="agent" href={address}>
            {id}
          </a>
        ) : (
          id
        )}{" "}
        {task.task}
      </td>
      <td>
        <Badge status={task.status} cause={task.cause} />
      </td>
      <td>{task.message ?? (task.result && <Markdown text={task.result} />)}</td>
      <td className="number">{formatCost(task.usage.cost)}</td>
    </tr>
  );
}
