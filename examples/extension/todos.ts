import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { defineTool, type ExtensionAPI } from "brood";
import { Type } from "typebox";

// A tool, a guard and a filter. Try it: brood run --config examples/extension/config.yaml "List the TODOs in FILE"

const TOKEN = /\bghp_\w{20,}/g;

const todos = defineTool({
  name: "todos",
  description: "List the TODO comments of a file, with their line numbers",
  parameters: Type.Object({ path: Type.String() }),
  // It only reads, so after a crash it may simply run again.
  replaySafe: true,
  async execute(_toolCallId, { path }, signal, _onUpdate, { cwd }) {
    const lines = (await readFile(resolve(cwd, path), { encoding: "utf8", signal })).split("\n");
    const found = lines.flatMap((line, index) => (line.includes("TODO") ? [`${index + 1}: ${line.trim()}`] : []));
    return { content: [{ type: "text", text: found.join("\n") || "None." }] };
  },
});

export default function (brood: ExtensionAPI) {
  brood.registerTool(todos);

  brood.on("tool_call", ({ toolName, input }) => {
    if (["write", "edit"].includes(toolName) && String(input.path).endsWith("package-lock.json"))
      return { block: true, reason: "npm writes this file. Run npm install." };
  });

  brood.on("tool_result", ({ content }) => ({
    content: content.map((part) =>
      part.type === "text" ? { ...part, text: part.text.replace(TOKEN, "[token]") } : part,
    ),
  }));
}
