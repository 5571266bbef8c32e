import { Type } from "typebox";
import { tool } from "./tool.ts";

const MAX_CONTEXT = 1000;

export const grep = tool({
  name: "grep",
  description: "Search files for lines that match. Gives path:line:text. Skips what .gitignore names.",
  parameters: Type.Object({
    pattern: Type.String({ description: "JavaScript regular expression" }),
    path: Type.Optional(Type.String({ description: "File or folder" })),
    glob: Type.Optional(Type.String({ description: "Only these files, e.g. *.{ts,js}" })),
    ignoreCase: Type.Optional(Type.Boolean()),
    context: Type.Optional(Type.Integer({ minimum: 0, maximum: MAX_CONTEXT, description: "Lines around each match" })),
  }),
  kind: "read",
  replaySafe: true,
  async execute({ path = ".", ...query }, call) {
    const { searchText } = await import("./search/search-text.ts");
    return { text: await searchText({ path, ...query }, call) };
  },
});
