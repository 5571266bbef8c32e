import { Type } from "typebox";
import { holdFile, replaceFile } from "./files/replace-file.ts";
import { tool } from "./tool.ts";

export const write = tool({
  name: "write",
  description: "Create or replace a whole file. Makes missing folders.",
  parameters: Type.Object({ path: Type.String(), content: Type.String() }),
  async execute({ path, content }, call) {
    const file = await holdFile(path, call);
    await replaceFile(file, content);
    return { text: `${file.stats ? "Replaced" : "Created"} ${path} (${Buffer.byteLength(content)} bytes).` };
  },
});
