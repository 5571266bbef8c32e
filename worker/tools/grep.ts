import { Type } from "typebox";
import { tool } from "./tool.ts";

export const grep = tool({
  name: "grep",
  description: "Search files for lines that match. Gives path:line:text. Skips what .gitignore names.",
  parameters: Type.Object({
    pattern: Type.String({ description: "JavaScript regular expression; begin with (?i) to ignore case" }),
    path: Type.Optional(Type.String({ description: "File or folder" })),
    glob: Type.Optional(Type.String({ description: "Only these files, e.g. *.{ts,js}" })),
  }),
  replaySafe: true,
  async execute({ pattern, path = ".", glob }, call) {
    const { searchText } = await import("./search/search-text.ts");
    return { text: await searchText({ pattern, path, glob }, call) };
  },
});
