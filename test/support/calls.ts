import { call } from "./model.ts";

export const delegate = (task, more = {}) => call("delegate", { task, ...more });
export const agents = (action, agent, message) => call("agents", { action, agent, message });
export const bash = (command, more = {}) => call("bash", { command, ...more });
export const write = (path, content = "x") => call("write", { path, content });
/** A command that makes the file `held`, and runs until the test makes the file `go`. */
export const hold = (before = ":") => bash(`${before}; touch held; until [ -e go ]; do sleep 0.02; done`);

export const requestsOf = (world, task) => world.model.requests.filter((request) => request.task.includes(task));
export const userTexts = ({ messages }) => messages.filter(({ role }) => role === "user").map(({ text }) => text);
export const recoveriesIn = (events) =>
  events.filter(({ type }) => type === "recovery").map(({ cause, action }) => `${cause} ${action}`);
