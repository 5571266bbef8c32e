export const agent = (text) => `---\ndescription: An agent\n---\n${text}`;
export const skill = (text) => `---\ndescription: A skill\n---\n${text}`;
export const hook = (command, event = "PreToolUse") => ({ [event]: [{ hooks: [{ type: "command", command }] }] });
export const EXTENSION = "export default () => {};";
export const ROOT = `\${CLAUDE_PLUGIN_ROOT}`;
export const option = (key) => `\${user_config.${key}}`;

/** These files, in a folder. */
export const below = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

export const PLUGIN = {
  ".claude-plugin/plugin.json": { name: "kit" },
  "agents/critic.md": agent("Criticise."),
  "commands/audit.md": `Audit with ${ROOT}/list.txt`,
  "skills/ship/SKILL.md": skill("Ship."),
  "hooks/hooks.json": { description: "Guards", hooks: hook(`bash "${ROOT}/guard.sh"`) },
  "guard.sh": "exit 0",
  ".mcp.json": { mcpServers: { db: { command: "node", args: [`${ROOT}/db.js`] } } },
  "db.js": "",
};

/** The names of what a run has from packages and from Pi's set-up. */
export const namesIn = ({ agents, skills, hooks, mcpServers, extensions }) => [
  ...[...agents.keys()].filter((name) => name.includes(":")),
  ...skills.filter(({ description }) => description === "A skill").map(({ name }) => name),
  ...hooks.map(({ event }) => event),
  ...Object.keys(mcpServers),
  ...extensions.map(({ path }) => path.split("/").at(-1)),
];
export const ALL_OF_PLUGIN = ["kit:critic", "kit:ship", "PreToolUse", "plugin_kit_db"];
