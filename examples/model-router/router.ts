import type { ExtensionAPI } from "brood";

// Children work on a cheap model while their work is small and goes well. Everything else stays on the usual model.
// Try it: brood run --config examples/model-router/config.yaml "TASK"

const SMALL_TOKENS = 30_000;

export default function (brood: ExtensionAPI) {
  brood.on("select_model", ({ messages, tokens }, { agent }) => {
    const isChild = agent.includes(".");
    // Once a call has failed the agent stays where it is: each change of model loses the provider's cache.
    const hasStumbled = messages.some((message) => message.role === "toolResult" && message.isError);
    if (isChild && tokens < SMALL_TOKENS && !hasStumbled) return { model: "cheap" };
  });
}
