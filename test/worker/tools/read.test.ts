import { execFileSync } from "node:child_process";
import { appendFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { numbered, workbench } from "./workbench.ts";

const png = (height) =>
  Buffer.from(`89504e470d0a1a0a0000000d4948445200000001${height.toString(16).padStart(8, "0")}08`, "hex");

test.each([
  ["a\nb\n", {}, "a\nb\n"],
  ["\uFEFFa\n", {}, "a\n"],
  ["", {}, "[The file is empty.]"],
  ["a\nb\nc", { offset: 2 }, "b\nc"],
  ["a\nb\nc", { offset: 0, limit: 3 }, "a\nb\nc"],
  ["a\nb\nc\n", { offset: 2, limit: 1 }, "b\n[Lines 2-2. Continue with offset=3.]"],
  ["a\n\n\nd\n", { offset: 3, limit: 2 }, "\nd\n"],
])("%j read with %j gives %j", async (content, args, expected) => {
  expect(await workbench({ file: content }).text("read", { path: "file", ...args })).toBe(expected);
});

test.each([
  ["many lines", numbered(4500)],
  ["wide lines", `${"日本語".repeat(100)}\r\n`.repeat(200)],
  ["a line longer than a result", `first\na${"🐣".repeat(40_000)}\nlast\n`],
  ["a long line that is not UTF-8", Buffer.alloc(70_000, 0xe9)],
  ["a line that only just does not fit", `${"x".repeat(49_950)}\n${"y".repeat(100)}`],
])("following the notices gives all of a file with %s", async (_, content) => {
  const bench = workbench({ file: content });
  let seen = "";
  let pages = 0;
  for (let from = {}; from; pages++) {
    const text = (await bench.text("read", { path: "file", ...from })).replace(/\n\[This text is not UTF-8.*/, "");
    const [notice, offset, column] = /\[Line.*offset=(\d+)(?:, column=(\d+))?\.\]$/.exec(text) ?? [""];
    seen += text.slice(0, text.length - notice.length - (column ? 1 : 0));
    from = offset && { offset: Number(offset), column: Number(column ?? 1) };
  }
  expect(pages).toBeGreaterThan(1);
  expect(seen).toBe(content.toString());
});

test("a file larger than any buffer gives its start, and a search for a far line can be stopped", async () => {
  const bench = workbench({ huge: numbered(400_000) });
  truncateSync(bench.at("huge"), 2 ** 36);
  appendFileSync(bench.at("huge"), "\nend");
  expect(await bench.lines("read", { path: "huge", offset: 399_999, limit: 2 })).toEqual(["399999", "400000"]);
  const signal = AbortSignal.timeout(20);
  await expect(bench.run("read", { path: "huge", offset: 400_002 }, { signal })).rejects.toThrow(/timeout/);
});

test.each([
  ["image/png", png(1)],
  ["image/jpeg", Buffer.from("ffd8ffe000104a464946", "hex")],
  ["image/gif", Buffer.from("GIF89a\x01\0\x01\0")],
  ["image/webp", Buffer.from("RIFF\x1a\0\0\0WEBPVP8L")],
])("%s is known by its content and comes as an image", async (mimeType, start) => {
  const bytes = Buffer.concat([start, Buffer.alloc(80_000, 7)]);
  const { images } = await workbench({ "picture.txt": bytes }).run("read", { path: "picture.txt" });
  expect(images).toEqual([{ mimeType, data: bytes.toString("base64") }]);
});

test.each([
  [{ path: "missing" }, /missing does not exist/],
  [{ path: "." }, /is a folder.*ls/],
  [{ path: "pipe" }, /not a regular file/],
  [{ path: "program" }, /binary file \(5 bytes\)/],
  [{ path: "short", offset: 3 }, /past the file's last line, 2/],
  [{ path: "heavy.png" }, /limit is 3750000/],
  [{ path: "tall.png" }, /8000 pixels/],
  [{ path: "wide.jpg" }, /8000 pixels/],
])("%j is refused with %s", async (args, reason) => {
  const heavy = Buffer.concat([png(1), Buffer.alloc(3_750_000)]);
  const wide = Buffer.from("ffd8ffc0000b0803e8232801011100", "hex"); // 9,000 by 1,000.
  const images = { "heavy.png": heavy, "tall.png": png(8001), "wide.jpg": wide };
  const bench = workbench({ program: "\x7fELF\0", short: "a\nb\n", ...images });
  execFileSync("mkfifo", [bench.at("pipe")]);
  await expect(bench.run("read", args)).rejects.toThrow(reason);
});
