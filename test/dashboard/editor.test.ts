import { expect, test } from "vitest";
import { edit } from "../../dashboard/terminal/input/editor.ts";
import { keysOf } from "../../dashboard/terminal/input/key.ts";

// `|` is the cursor.
test.each([
  ["ac|", "left b", "ab|c"],
  ["日本👩‍💻|語", "backspace", "日本|語"],
  ["|か\u3099き", "delete", "|き"],
  ["|a", "backspace left", "|a"],
  ["a|", "delete right", "a|"],
  ["one two  |", "ctrl-w", "one |"],
  ["|one two", "alt-f alt-d", "one|"],
  ["one two|", "alt-b ctrl-k", "one |"],
  ["one\ntw|o", "ctrl-u", "one\n|o"],
  ["one\ntw|o", "up", "on|e\ntwo"],
  ["thre|e\nab", "down", "three\nab|"],
  ["a|b\n👩‍💻", "down", "ab\n|👩‍💻"],
  ["a|b", "alt-enter end", "a\nb|"],
  ["one two|", "ctrl-w backspace home ctrl-y", "two|one"],
  ["a|b", "pageup ctrl-g", "a|b"],
])("%j after %s is %j", (before, names, after) => {
  const keys = names.split(" ").map((name) => ({ name, text: name.length === 1 ? name : undefined }));
  const { text, cursor } = keys.reduce(edit, { text: before.replace("|", ""), cursor: before.indexOf("|") });
  expect(`${text.slice(0, cursor)}|${text.slice(cursor)}`).toBe(after);
});

test.each([
  ["keys that were read at once", "jjs\x01\t\r", {}, ["j", "j", "s", "ctrl-a", "tab", "enter"]],
  ["a phrase from an input method", "日本", {}, ["日", "本"]],
  ["lines pasted without brackets", "one\rtwo\r", {}, ["paste"]],
  ["an Enter and the start of the next line", "\rab", {}, ["enter", "a", "b"]],
  ["two escapes", "", { escape: true, meta: true }, ["escape", "escape"]],
  ["a modified key", "\r", { return: true, meta: true }, ["alt-enter"]],
  ["a control key", "c", { ctrl: true }, ["ctrl-c"]],
])("%s are told apart", (_, input, flags, names) => {
  expect(keysOf(input, flags).map(({ name }) => name)).toEqual(names);
});
