import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import MarkdownIt from "markdown-it";
import { Value } from "typebox/value";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { addCommands } from "../cli/commands/definitions.ts";
import { createProgram } from "../cli/program.ts";
import { SettingsFile } from "../orchestrator/settings/settings-file.ts";
import { ROOT } from "./support/world.ts";

const DOCS = globSync("docs/**/*.md", { cwd: ROOT });
const PAGES = ["README.md", "CHANGELOG.md", ...DOCS];

const blocksOf = (page) => new MarkdownIt().parse(readFileSync(join(ROOT, page), "utf8"), {});
const tokensOf = (page) => blocksOf(page).flatMap((block) => block.children ?? block);

/** Its links and images that lead into the project, each as a path from the top and an anchor. */
const linksOf = (page) =>
  tokensOf(page)
    .map((token) => token.attrGet("href") ?? token.attrGet("src"))
    .filter((address) => address && !/^https?:/.test(address))
    .map((address) => address.split("#"))
    .map(([path, anchor]) => ({ path: path ? join(dirname(page), path) : page, anchor }));

/** As GitHub makes them. */
const anchorsOf = (page) =>
  blocksOf(page)
    .filter((_, at, blocks) => blocks[at - 1]?.type === "heading_open")
    .map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

test.for(PAGES)("every link of %s leads to a file, and to a heading that it has", (page) => {
  const isWhole = ({ path, anchor }) => existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor));
  expect(linksOf(page).filter((link) => !isWhole(link))).toEqual([]);
});

test("the index leads to every page", () => {
  const listed = ["docs/README.md", ...linksOf("docs/README.md").map(({ path }) => path)];
  expect(DOCS).toContain("docs/recipes/ci.md");
  expect(DOCS.filter((page) => !listed.includes(page))).toEqual([]);
});

test("every command that a page spells out exists, and takes the flags that it is given", () => {
  const program = addCommands(createProgram());
  const calls = PAGES.flatMap(tokensOf)
    .filter(({ type, info }) => type === "code_inline" || info === "sh")
    .flatMap(({ content }) => content.replace(/"[^"]*"| #.*/g, "").match(/(?<=^|[|(] ?)brood [a-z][^\n|;&)]*/gm) ?? []);
  const isReal = (call) => {
    const [, name, ...words] = call.split(/ +/);
    const below = (parent, name) => parent?.commands.find((command) => command.name() === name);
    const command = below(below(program, name), words[0]) ?? below(program, name);
    const flags = [...(command?.options ?? []), ...program.options].flatMap(({ long, short }) => [long, short]);
    return command && words.every((word) => !/^--?[a-z]/.test(word) || flags.includes(word));
  };
  expect(calls.length).toBeGreaterThan(300);
  expect(calls.filter((call) => !isReal(call))).toEqual([]);
});

test("every block of YAML in a page is valid settings", () => {
  const blocks = PAGES.flatMap(blocksOf).filter(({ info }) => info === "yaml");
  expect(blocks.length).toBeGreaterThan(15);
  expect(blocks.map(({ content }) => content).filter((text) => !Value.Check(SettingsFile, parse(text)))).toEqual([]);
});

test("every file and folder that the architecture names is there", () => {
  const files = execFileSync("git", ["ls-files", "--cached", "--others", "--exclude-standard"], {
    cwd: ROOT,
    encoding: "utf8",
  })
    .split("\n")
    .map((file) => `/${file}`);
  const named = readFileSync(join(ROOT, "docs/architecture.md"), "utf8").match(
    /(?<=`)[\w./-]+(\/|\.ts|\.sh|\.json)(?=`)/g,
  );
  expect(named.length).toBeGreaterThan(50);
  expect(named.filter((name) => name !== "dist/" && !files.some((file) => file.includes(`/${name}`)))).toEqual([]);
});
