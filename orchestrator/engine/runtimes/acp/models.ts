import type {
  ClientContext,
  SessionConfigOption,
  SetSessionConfigOptionResponse,
} from "@agentclientprotocol/sdk/unstable";
import { failureOf } from "./failure.ts";

/** What a session says of its models. `models` has left the schema, but is all that Gemini CLI gives. */
export interface ModelOffer {
  configOptions?: SessionConfigOption[] | null;
  models?: { currentModelId: string; availableModels: { modelId: string }[] } | null;
}

interface Offering extends ModelOffer {
  id: string;
  program: string;
}

const optionIn = ({ configOptions }: ModelOffer) =>
  configOptions?.find(({ category }) => category === "model") ?? configOptions?.find(({ id }) => id === "model");

export const modelNameOf = (session: Offering) =>
  `${session.program}/${optionIn(session)?.currentValue ?? session.models?.currentModelId ?? "default"}`;

/** Notes the choice in `session`. Resolves to why not, if it cannot be made. */
export async function chooseModel(agent: ClientContext, session: Offering, name: string): Promise<string | undefined> {
  const { id: sessionId, models, program } = session;
  const option = optionIn(session);
  try {
    if (option?.type === "select") {
      const ids = option.options.flatMap((each) => ("options" in each ? each.options : each)).map(({ value }) => value);
      // It may know more names than it lists.
      const choice = { sessionId, configId: option.id, value: findIn(ids, name) ?? name };
      const set = await agent.request<SetSessionConfigOptionResponse>("session/set_config_option", choice);
      session.configOptions = set.configOptions;
      return undefined;
    }
    if (!models) return `${program} offers no choice of models`;
    // This method takes any name, and a wrong one would show only at the next request.
    const ids = [...new Set([...models.availableModels.map(({ modelId }) => modelId), models.currentModelId])];
    const modelId = findIn(ids, name);
    if (!modelId) return `${program} offers ${ids.join(", ")}`;
    await agent.request("session/set_model", { sessionId, modelId });
    models.currentModelId = modelId;
    return undefined;
  } catch (error) {
    return failureOf(error).message;
  }
}

/** Brood's names begin with a provider, which says whose key the program gets. */
const findIn = (ids: string[], name: string) =>
  [name, name.slice(name.indexOf("/") + 1)].find((each) => ids.includes(each));
