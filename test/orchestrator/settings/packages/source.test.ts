import { expect, test } from "vitest";
import { originOf, parseSource, showSource } from "../../../../orchestrator/settings/packages/source.ts";

const parse = (written) => parseSource(written, "/code/app", { HOME: "/home/me" });
const REPO = "https://git.example/acme/kit";

test.each([
  ["../kit", "path", "/code/kit"],
  ["~/market//review", "path", "/home/me/market//review"],
  ["--upload-pack=touch", "path", "/code/app/--upload-pack=touch"],
  ["../kit#v1", "git", "/code/kit#v1"],
  ["/srv/kit.git", "git", "/srv/kit.git"],
  [`${REPO}/`, "git", REPO],
  [`git+${REPO}//plugins/a#release/2`, "git", `${REPO}//plugins/a#release/2`],
  ["git:git.example/acme/kit@v1", "git", `${REPO}#v1`],
  ["https://me:hunter2@git.example/acme/kit", "git", REPO],
  ["git@git.example:acme/kit.git@v1", "git", "git@git.example:acme/kit.git#v1"],
  ["ssh://git@git.example:2222/acme/kit", "git", "ssh://git@git.example:2222/acme/kit"],
  ["github:acme/kit#main", "git", "https://github.com/acme/kit#main"],
  ["https://github.com/acme/kit/tree/main/plugins/a", "git", "https://github.com/acme/kit//plugins/a#main"],
  ["https://github.com/acme/kit/tree/v2", "git", "https://github.com/acme/kit#v2"],
  ["npm:@acme/kit@^1.2", "npm", "npm:@acme/kit@^1.2"],
])("%s is a %s source", (written, kind, shown) => {
  expect([parse(written).kind, showSource(parse(written))]).toEqual([kind, shown]);
  expect(showSource(parse(shown))).toBe(shown);
});

test.each([
  "",
  "npm:--registry=x",
  "npm:../kit",
  "npm:kit@file:../kit",
  "npm:kit@acme/kit",
  "npm:kit.tgz",
  "git:--upload-pack=touch",
  "ext::sh -c touch",
  "ssh://-oProxyCommand=touch/kit",
  "git@git.example:-kit",
  `${REPO}#--upload-pack=touch`,
  `${REPO}#a:b`,
  `${REPO}//../out`,
])("%j is refused", (written) => {
  expect(() => parse(written)).toThrow();
});

test("the versions of a package have one origin", () => {
  expect(originOf(parse(`${REPO}.git#v1`))).toBe(originOf(parse("git:git.example/acme/kit@v2")));
});
