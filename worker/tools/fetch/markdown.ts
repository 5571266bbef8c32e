import { createPlugin, type ElementNode, htmlToMarkdown } from "@mdream/js";
import { redact, type Secrets, secretsIn } from "../../../protocol/secrets.ts";
import { timeBox } from "../../../system/time-box.ts";

const MAX_CONVERSION_MS = 10_000;
/** The library would keep these, and all inside them, as HTML. Reference manuals are made of them. */
const AS_BLOCKS = Object.fromEntries(
  "dl dt dd details summary address center aside".split(" ").map((tag) => [tag, "div"]),
);

/** With every link to another page in full, so that it can be fetched as it stands. */
export function toMarkdown(html: string, url: URL, secrets: Secrets): string {
  let base = url.href;
  const links = createPlugin({
    processAttributes({ name, attributes }: ElementNode) {
      const key = name === "img" ? "src" : "href";
      const target = /^[^#]/.test(attributes[key] ?? "") && URL.parse(attributes[key] ?? "", base);
      if (!target) return;
      if (name === "base") base = target.href;
      // An image's bytes would fill the page, and tell a model nothing.
      else attributes[key] = /^(data|javascript):/.test(target.protocol) ? "" : target.href;
    },
  });
  // A secret goes through as plain letters: escaped, it could not be found, and its placeholder would pass for a tag.
  const found = secretsIn(html, secrets).map(([, secret], index) => ({ secret, token: `broodsecret${index}x` }));
  const masked = found.reduce((text, { secret, token }) => text.replaceAll(secret, token), html);
  const convert = () =>
    htmlToMarkdown(withLinesOfCode(withoutScripts(masked)), { hooks: [links], plugins: { tagOverrides: AS_BLOCKS } });
  const markdown = timeBox(MAX_CONVERSION_MS, convert, "The page takes too long to turn into Markdown.");
  return found.reduce((text, { secret, token }) => text.replaceAll(token, () => redact(secret, secrets)), markdown);
}

/** The library takes a `<!--` in a script for a comment, which would hide the rest of the page. */
const withoutScripts = (html: string) =>
  html.replace(/<!--.*?(?:-->|$)|<script[\s>].*?(?:(<\/script\s*>)|$)/gis, (whole, end) => (end ? "" : whole));

/** Highlighters make each line of code a block. Inside `pre`, the library ends a line only at a line break. */
const withLinesOfCode = (html: string) =>
  html.replace(/<pre[\s>].*?(?:<\/pre>|$)/gis, (code) =>
    code
      .replace(/(?:<br\s*\/?>|\r?\n)?(?:<\/(?:div|p|li|tr)>(?:\r?\n)?)+/gi, "\n")
      .replace(/<\/?(?:div|p|li|[ou]l|table|tbody|t[rd])(?:\s[^<>]*)?>/gi, ""),
  );
