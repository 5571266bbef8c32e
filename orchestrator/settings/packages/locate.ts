import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { formatList } from "../../../system/text/list.ts";
import { quoteWord } from "../../../system/text/shell-word.ts";
import type { Manifest } from "./manifest.ts";
import { type Listing, readMarketplace } from "./marketplace.ts";
import { type Source, showSource } from "./source.ts";

const MAX_LISTED = 500;

/** The package that a source means, among its files in `top`. */
export function locatePackage(top: string, source: Source): { root: string; entry?: Manifest } {
  const { part } = source;
  if (!isFolder(top))
    throw new UsageError(
      existsSync(top)
        ? `${top} is not a folder. A single module goes in the setting extensions.`
        : `There is no folder ${top}. A git URL starts with https:// or git@, and a package on npm with npm:.`,
    );
  const listings = readMarketplace(top) ?? [];
  const named = resolve(top, part ?? "");
  const here = listings.filter(({ folder }) => folder === named);
  const listing = listings.find(({ name }) => name === part) ?? (here.length === 1 ? here[0] : undefined);
  if (listing && !listing.folder)
    throw new UsageError(`The marketplace only points to it. ${howToAdd(listing, source)}`);
  const root = listing?.folder ?? named;
  if (!isWithin(realPath(top), realPath(root))) throw new UsageError(`${part} leads out of its source.`);

  const isPlugin = existsSync(join(root, ".claude-plugin", "plugin.json"));
  const isUnclear = part ? !isFolder(root) : !isPlugin && !(listing && listings.length === 1);
  if (isUnclear && listings.length > 0) {
    const lines = listings.map((each) => `${each.name}: ${howToAdd(each, source)}`);
    const opening = part ? `The marketplace holds no plugin ${part}` : "This is a marketplace, not one package";
    throw new UsageError(formatList(`${opening}. It lists`, lines, MAX_LISTED));
  }
  if (!isFolder(root)) throw new UsageError(`It has no folder ${part}.`);
  return { root, entry: listing?.entry };
}

function howToAdd({ name, folder, elsewhere }: Listing, marketplace: Source): string {
  const source = folder ? showSource({ ...marketplace, part: name }) : elsewhere;
  return source ? `brood add ${quoteWord(source)}` : "Brood cannot fetch its kind of source.";
}

const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();
