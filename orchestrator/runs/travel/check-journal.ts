import { Compile } from "typebox/compile";
import { Event } from "../../../protocol/events.ts";
import type { SavedWork } from "../../../protocol/worktree-events.ts";
import { NewerFormat } from "../../store/journal.ts";

// Brood trusts its own journals. One that comes in a file is checked first: its shape, and every value that goes into
// a path or a git command. The paths of the other machine need no check, since the import replaces them.

const AGENT = /^(0|[1-9]\d{0,8}(\.[1-9]\d{0,8}){0,60})$/;
const OBJECT = /^[0-9a-f]{40}$/;
const VERSION = /^(1[02][0-7]{4} [0-9a-f]{40}|unkept( [\w .-]*)?)$/;

const schemas = new Map<unknown, (typeof Event.anyOf)[number]["anyOf"][number]>(
  Event.anyOf.flatMap((group) => group.anyOf.map((schema) => [schema.properties.type.const, schema] as const)),
);
const validators = new Map<unknown, { Check(value: unknown): boolean }>();

/** The event on one line of a journal, which is to be its number `seq`. */
export function checkEvent(line: string, seq: number): Event {
  const value = JSON.parse(line);
  const schema = schemas.get(value?.type);
  if (!schema && typeof value?.type === "string")
    throw new NewerFormat(`event ${seq} is of a type that this one lacks`);
  if (schema && !validators.has(schema)) validators.set(schema, Compile(schema));
  if (!validators.get(schema)?.Check(value) || !isSound(value, seq)) throw new Error(`event ${seq} is not valid`);
  return value;
}

function isSound(event: Event, seq: number): boolean {
  if (event.seq !== seq || Number.isNaN(Date.parse(event.time))) return false;
  if ("agent" in event && event.agent != null && !AGENT.test(event.agent)) return false;
  if (event.type === "agent.created")
    return event.agent !== "0" && (event.parent ?? "") === event.agent.split(".").slice(0, -1).join(".");
  if (event.type === "run.started") return isObject(event.commit, /^[0-9a-f]{40,64}$/);
  if (event.type === "run.imported") return event.worktrees.every(isSoundWork);
  if (event.type === "changes.landed") return isObject(event.landed);
  if (event.type === "checkpoint.taken") return isObject(event.checkpoint?.tree) && isObject(event.checkpoint?.extras);
  const versions = "versions" in event && Array.isArray(event.versions) ? event.versions.flat() : [];
  return versions.every((version) => version === null || VERSION.test(version));
}

export const isSoundWork = ({ agent, head, base, work }: SavedWork) =>
  AGENT.test(agent) && [head, base, work].every((object) => isObject(object));

const isObject = (name: string | undefined, form = OBJECT) => name === undefined || form.test(name);
