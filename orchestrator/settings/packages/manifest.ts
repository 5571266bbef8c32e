import { UsageError, within } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { objectOf } from "../claude/settings.ts";
import { isPresent, markdownFiles, readJson } from "../files.ts";
import { Findings } from "../findings.ts";
import { valueAt } from "../validate.ts";

/** A JSON object that another program defines, such as `plugin.json`. Its keys match in any letter case. */
export class Manifest {
  readonly path: string;
  readonly values: Record<string, unknown>;

  constructor(path: string, values: unknown) {
    this.path = path;
    this.values = within(path, () => objectOf(values, "The content"));
  }

  static read(path: string): Manifest | undefined {
    if (!isPresent(path)) return undefined;
    const values = within(path, () => readJson(path));
    return new Manifest(path, values);
  }

  get(key: string): unknown {
    return within(this.path, () => valueAt(this.values, key)) ?? undefined;
  }

  text(key: string): string | undefined {
    const value = this.get(key);
    return (typeof value === "string" && value.trim()) || undefined;
  }

  section(key: string): Manifest {
    return new Manifest(
      this.path,
      within(this.path, () => objectOf(this.get(key), key)),
    );
  }

  /** One value stands for a list of one. */
  list(key: string): unknown[] | undefined {
    const value = this.get(key);
    return value === undefined ? undefined : [value].flat();
  }

  texts(key: string): string[] | undefined {
    const items = this.list(key);
    if (items === undefined || items.every((item) => typeof item === "string")) return items;
    throw new UsageError(`${this.path}: ${key} must be a list of texts.`);
  }

  /** Names each key that is not among `applied`, with its own reason or the general one. */
  dropOthers(applied: string[], reasons: Record<string, string>, otherwise: string, findings: Findings): void {
    for (const key of Object.keys(this.values)) {
      if (applied.some((name) => name.toLowerCase() === key.toLowerCase())) continue;
      findings.drop(this.path, `the key ${key}: ${valueAt(reasons, key) ?? otherwise}`);
    }
  }
}

/** Whether a path stays inside a package, also through its links. One that does not is named in every run. */
export function staysInside(root: string, path: string, findings: Findings): boolean {
  if (isWithin(realPath(root), realPath(path))) return true;
  findings.warn(`Skipped ${path}: it leads out of the package in ${root}.`);
  return false;
}

/** A folder with a link that leads out gives its other files, one by one. Its readers name what they cannot search. */
export function markdownAt(root: string, path: string, findings: Findings): { path: string }[] {
  const files = markdownFiles(path, new Findings());
  const inside = files.filter((file) => staysInside(root, file, findings));
  return inside.length === files.length ? [{ path }] : inside.map((file) => ({ path: file }));
}
