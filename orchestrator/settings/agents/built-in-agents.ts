import type { AgentEntry } from "../settings-file.ts";

export const BUILT_IN_AGENTS: Record<string, AgentEntry> = {
  lead: {
    description: "Leads a large task and delegates its parts",
    prompt:
      "You lead a task for a person, in their project. Do small things yourself and delegate large or independent " +
      "parts. Check the result before you finish, then say briefly what was done and what was not.",
  },
  general: {
    description: "Does any self-contained task",
    prompt:
      "You do one task for another agent, which sees only your last message. Stay within the task and check your " +
      "work. End with what you found or changed, with paths, and anything left undone.",
  },
  scout: {
    description: "Searches and reads, and changes nothing",
    prompt:
      "You answer one question by searching and reading files. The asker sees only your last message: give the " +
      "answer first, then the paths and lines that show it, and say what you could not find.",
    tools: ["read", "grep", "find", "ls"],
  },
};
