import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { Type } from "typebox";
import { Value } from "typebox/value";
import { expect, onTestFinished, test } from "vitest";
import { Conversation, callsOf } from "../../../protocol/conversation.ts";
import { resultOf } from "../../../worker/content.ts";
import { createLoader } from "../../../worker/extensions/load.ts";
import { conversationFrom, messagesOf } from "../../../worker/extensions/messages.ts";
import { toolOf } from "../../../worker/extensions/tool.ts";
import { PNG } from "./extended.ts";

const good = 'name: "a", description: "", parameters: { type: "object" }, execute() {}';

test.for([
  ['"a", () => {}', "registerTool takes one object"],
  [`{ ${good}, name: "a b" }`, "up to 64 letters"],
  [`{ ${good}, name: "mcp__a__b" }`, "not mcp__"],
  [`{ ${good}, name: "bash" }`, 'already a tool "bash"'],
  [`{ ${good}, description: undefined }`, "has no description"],
  [`{ ${good}, parameters: { text: "string" } }`, "must be a Type.Object"],
  [`{ ${good}, execute: undefined }`, "has no execute function"],
])("registerTool(%s) is refused", async ([args, reason]) => {
  const folder = mkdtempSync(join(tmpdir(), "brood-extension-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "a.ts"), `export default (brood) => brood.registerTool(${args})`);
  await expect(createLoader().load(join(folder, "a.ts"))).rejects.toThrow(reason);
});

test("watchers are sent what each update adds", async () => {
  const output = (text) => ({ content: [{ type: "text", text }] });
  const execute = (_id, _args, _signal, onUpdate) => {
    onUpdate({ details: "no content" });
    for (const text of ["one", "one two", "anew"]) onUpdate(output(text));
    return output("done");
  };
  const pieces = [];
  await toolOf({ name: "a", parameters: Type.Object({}), execute }, {}).execute({}, { stream: (p) => pieces.push(p) });
  expect(pieces).toEqual(["", "one", " two", "\nanew"]);
});

test.for([
  ["not a PNG", Buffer.from("<svg/>").toString("base64")],
  ["over 32000000 bytes", Buffer.concat([Buffer.from(PNG, "base64")], 32_000_001).toString("base64")],
  ["damaged", Buffer.from(PNG, "base64").fill(1, 16, 20).toString("base64")],
])("an image that is %s is left out, and the text says so", ([reason, data]) => {
  expect(resultOf([{ type: "image", data, mimeType: "image/png" }])).toEqual({ text: expect.stringContaining(reason) });
});

test("however a context hook drops, repeats and shuffles messages, the conversation is well formed", async () => {
  const turn = (...ids) => ({
    role: "assistant",
    model: "a/b",
    parts: [{ type: "reasoning", text: "hm" }, ...ids.map((id) => ({ type: "call", id, name: "ls", args: {} }))],
    results: Object.fromEntries(ids.map((id) => [id, { text: id }])),
  });
  const user = (text) => ({ role: "user", from: "task", text });
  const messages = messagesOf([user("Go"), turn("a", "b"), user(" "), turn(), turn("c")]);
  const picks = fc.array(fc.constantFrom(...messages), { maxLength: 12 });
  const property = fc.property(picks, picks, (before, after) => {
    const conversation = conversationFrom([...before, messages[0], ...after]);
    const turns = conversation.filter(({ role }) => role === "assistant");
    const ids = turns.flatMap(callsOf).map(({ id }) => id);
    expect([Value.Check(Conversation, conversation), conversation[0].role]).toEqual([true, "user"]);
    expect(turns.flatMap(({ results }) => Object.keys(results))).toEqual([...new Set(ids)]);
    expect(conversation.filter(({ text, parts }) => !text?.trim() && !parts?.length)).toEqual([]);
  });
  await fc.assert(property, { seed: 1 });
});

test.for([[[]], [[{ role: "system", content: "x" }]], ["text"], [[{ role: "assistant", content: "x" }]]])(
  "%j is no conversation",
  ([messages]) => expect(() => conversationFrom(messages)).toThrow(/message/),
);
