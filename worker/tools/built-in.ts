import { bash } from "./bash.ts";
import { edit } from "./edit.ts";
import { fetch } from "./fetch.ts";
import { find } from "./find.ts";
import { grep } from "./grep.ts";
import { ls } from "./ls.ts";
import { read } from "./read.ts";
import type { Tool } from "./tool.ts";
import { write } from "./write.ts";

export const builtInTools: Tool[] = [read, write, edit, bash, grep, find, ls, fetch];
