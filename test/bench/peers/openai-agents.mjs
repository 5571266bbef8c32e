// The benchmark's work in the OpenAI Agents SDK: node openai-agents.mjs BASE_URL TASK
import { readFile } from "node:fs/promises";
import { Agent, OpenAIChatCompletionsModel, run, setTracingDisabled, tool } from "@openai/agents";
import OpenAI from "openai";
import { z } from "zod";

const [baseURL, task] = process.argv.slice(2);
const maxTurns = 200;
setTracingDisabled(true);

const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey: "none" }), "model");
const read = tool({
  name: "read",
  description: "Reads a file",
  parameters: z.object({ path: z.string() }),
  execute: ({ path }) => readFile(path, "utf8"),
});
const child = new Agent({ name: "reader", instructions: "Do the task.", model, tools: [read] });
// With `onStream` the children stream, as those of the other systems do.
const delegate = child.asTool({
  toolName: "delegate",
  toolDescription: "Delegates",
  onStream() {},
  runOptions: { maxTurns },
});
const lead = new Agent({ name: "lead", instructions: "Delegate.", model, tools: [delegate] });

const result = await run(lead, task, { stream: true, maxTurns });
for await (const _ of result);
await result.completed;
console.log(result.finalOutput);
