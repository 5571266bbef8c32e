import { createWorld } from "../../support/world.ts";

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** A world with one extension. `body` runs in its default export, with `brood`, `tool(name, execute)` and `text()`. */
export async function extended(script, body, { settings, ...options } = {}) {
  const world = await createWorld(script, options);
  world.write(
    "extension.ts",
    `import * as fs from "node:fs";
    import { trace } from "@opentelemetry/api";
    import { Type } from "typebox";
    const text = (text: string) => ({ content: [{ type: "text", text }] });
    export default function (brood) {
      const tool = (name, execute, more = {}) =>
        brood.registerTool({ name, description: name, parameters: Type.Object({}), execute, ...more });
      ${body}
    }`,
  );
  world.configure({ ...settings, extensions: [`${world.cwd}/extension.ts`] });
  return world;
}
