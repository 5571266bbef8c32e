import { join, resolve } from "node:path";
import { isRecord } from "../../../system/is-record.ts";
import { Manifest } from "./manifest.ts";

export interface Listing {
  name: string;
  entry: Manifest;
  /** Where the plugin lies, if the marketplace holds it. */
  folder?: string;
  /** Otherwise, what `brood add` takes for it. */
  elsewhere?: string;
}

/** The plugins that a Claude Code marketplace lists. Undefined when the folder is none. */
export function readMarketplace(root: string): Listing[] | undefined {
  const marketplace = Manifest.read(join(root, ".claude-plugin", "marketplace.json"));
  if (!marketplace) return undefined;
  const below = marketplace.section("metadata").text("pluginRoot") ?? ".";
  return (marketplace.list("plugins") ?? []).filter(isRecord).map((values) => {
    const entry = new Manifest(marketplace.path, values);
    const [name, path] = [entry.text("name") ?? "", entry.text("source")];
    if (path) return { name, entry, folder: resolve(root, path.startsWith(".") ? "" : below, path) };
    return { name, entry, elsewhere: sourceOf(entry.section("source")) };
  });
}

function sourceOf(source: Manifest): string | undefined {
  const after = (sign: string, text: string | undefined) => (text ? sign + text : "");
  if (source.text("source") === "npm") return `npm:${source.text("package")}${after("@", source.text("version"))}`;
  if (!/^(github|url|git-subdir)$/.test(source.text("source") ?? "")) return undefined;
  const url = (source.text("repo") ?? source.text("url") ?? "").replace(/^[\w.-]+\/[\w.-]+$/, "https://github.com/$&");
  return url + after("//", source.text("path")) + after("#", source.text("sha") ?? source.text("ref"));
}
