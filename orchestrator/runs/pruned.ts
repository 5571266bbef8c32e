/** `notes` are what a person should hear of it. */
export interface Pruned {
  outcome: "deleted" | "live" | "suspended" | "unmerged" | "failed";
  notes: string[];
}
