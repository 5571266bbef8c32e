import { type Static, type TProperties, Type } from "typebox";
import { MergeRequest } from "../../protocol/changes.ts";
import { Command } from "../../protocol/control.ts";

const strict = <Properties extends TProperties>(properties: Properties) =>
  Type.Object(properties, { additionalProperties: false });
const [text, flag] = [Type.Optional(Type.String()), Type.Optional(Type.Boolean())];
const { agent } = MergeRequest.properties;

/** What the page can do to a run. What would run a command of the caller's choice, as `--verify` does, is not here. */
export const Action = Type.Union([
  strict({ kind: Type.Literal("command"), command: Command }),
  strict({ kind: Type.Literal("suspend"), grace: text }),
  strict({
    kind: Type.Literal("resume"),
    message: text,
    fresh: flag,
    restore: flag,
    allowMissing: flag,
    flags: strict({
      model: text,
      maxCost: Type.Optional(Type.Number({ exclusiveMinimum: 0 })),
      maxTokens: Type.Optional(Type.Integer({ minimum: 1 })),
    }),
  }),
  strict({ kind: Type.Literal("merge"), agent, markers: flag }),
  strict({ kind: Type.Literal("land"), agent, branch: Type.String() }),
  strict({
    kind: Type.Literal("undo"),
    agent,
    after: Type.Optional(Type.Integer({ minimum: 0 })),
    redo: flag,
    uncertain: flag,
  }),
]);
export type Action = Static<typeof Action>;
