import { hash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { deflate } from "node:zlib";
import type { Git } from "../git.ts";

/** Outranks every `.gitattributes`, so that no filter runs and no byte is converted. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !diff !merge\n";
/** These outrank the person's own settings. Any name that the disk can hold is taken. */
const SETTINGS = [
  ...["bare=true", "fileMode=true", "symlinks=true", "trustctime=true", "checkStat=default", "sparseCheckout=false"],
  ...["protectNTFS=false", "protectHFS=false", "precomposeUnicode=true", "quotePath=true", "compression=1"],
];
/** Started from a git hook, Brood would inherit places in the person's repository. */
const ENVIRONMENT = {
  GIT_OBJECT_DIRECTORY: undefined,
  GIT_ALTERNATE_OBJECT_DIRECTORIES: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_QUARANTINE_PATH: undefined,
  GIT_DIFF_OPTS: undefined,
};

const withHeader = (content: Buffer) => Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]);

export const blobIdOf = (content: Buffer) => hash("sha1", withHeader(content));

/** A bare git repository that holds a run's checkpoints. Making it and adding a blob need no git. */
export class CheckpointStore {
  readonly folder: string;
  readonly git: Git;

  constructor(git: Git, folder: string) {
    this.folder = folder;
    this.git = git.inRepository(folder).with(ENVIRONMENT);
    if (existsSync(join(folder, "HEAD"))) return;
    for (const part of ["objects/info", "refs", "info"]) mkdirSync(join(folder, part), { recursive: true });
    const write = (name: string, text: string) => writeFileSync(join(folder, name), text, { flush: true });
    write("info/attributes", ATTRIBUTES);
    const ignoreCase = `ignoreCase=${existsSync(join(folder, "INFO"))}`;
    write("config", ["[core]", ...SETTINGS, ignoreCase, ""].join("\n"));
    write("HEAD", "ref: refs/heads/none\n");
  }

  /** Resolves to the blob's id once it is on the disk. An edit thus costs no process. */
  async add(content: Buffer): Promise<string> {
    const id = blobIdOf(content);
    const path = join(this.folder, "objects", id.slice(0, 2), id.slice(2));
    if (existsSync(path)) return id;
    await mkdir(dirname(path), { recursive: true });
    const draft = join(dirname(path), `tmp_obj_${randomUUID()}`);
    await writeFile(draft, await promisify(deflate)(withHeader(content), { level: 1 }), { flush: true });
    await rename(draft, path);
    return id;
  }

  /** For a caller who knows that it has these blobs, which may lie in a pack, where `add` does not look. */
  besides(stored: Set<string>): Pick<CheckpointStore, "add"> {
    return {
      add: async (content) => {
        const id = blobIdOf(content);
        return stored.has(id) ? id : this.add(content);
      },
    };
  }

  read(id: string): Promise<Buffer> {
    return this.git.bytes("", "cat-file", "blob", id);
  }

  /** Lets git read the objects of these repositories too. */
  borrowFrom(gitDirs: string[]): void {
    const folders = gitDirs.map((gitDir) => join(gitDir, "objects")).filter(existsSync);
    writeFileSync(join(this.folder, "objects/info/alternates"), folders.map((folder) => `${folder}\n`).join(""));
  }
}
