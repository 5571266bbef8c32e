import { Type } from "typebox";
import { tool } from "./tool.ts";

export const ls = tool({
  name: "ls",
  description: "List one folder. Skips what .gitignore names.",
  parameters: Type.Object({ path: Type.Optional(Type.String()) }),
  kind: "read",
  replaySafe: true,
  async execute({ path = "." }, call) {
    const { listFolder } = await import("./search/list-paths.ts");
    return { text: await listFolder(path, call) };
  },
});
