import { homedir } from "node:os";

/** A path as the model's tools take it, where a leading `~` is the user's home. */
export const expandHome = (path: string) => path.replace(/^~(?=\/|$)/, () => homedir());
