import { Type } from "typebox";
import { tool } from "./tool.ts";

export const find = tool({
  name: "find",
  description: "Find files and folders under path. Skips what .gitignore names.",
  parameters: Type.Object({
    pattern: Type.String({ minLength: 1, description: "Glob, e.g. *.md (at any depth) or src/**/*.ts" }),
    path: Type.Optional(Type.String()),
  }),
  kind: "read",
  replaySafe: true,
  async execute({ pattern, path = "." }, call) {
    const { findPaths } = await import("./search/list-paths.ts");
    return { text: await findPaths(pattern, path, call) };
  },
});
