import { start } from "brood";

const run = await start({
  task: "Say what this project does, in three lines",
  readOnly: true,
  settings: { timeouts: { run: "5m" } },
});

for await (const event of run.events()) {
  if (event.type === "tool.started") console.error(`agent ${event.agent} calls ${event.tool}`);
}

const { status, cause, result } = await run.outcome;
console.log(status === "succeeded" ? result : `${status}: ${cause}`);
