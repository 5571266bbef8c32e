import type { RunView } from "../../../orchestrator/runs/run-view.ts";
import { personsMessages, typedPartOf } from "../../../state/typed-part.ts";
import type { Feed } from "../feed.ts";
import { initialUi } from "../scene.ts";
import { linesOf } from "../views/passage.ts";
import { type PromptContext, showPanel } from "./context.ts";

const WARNING = "! Warning";
const MAX_WARNING_LINES = 50;

/** Keeps the feed on the conversation's run, whichever that is. */
export function connect(context: PromptContext, feed: Feed, signal: AbortSignal): void {
  const { ui, composer, conversation } = context;
  const follow = (view: RunView) => {
    // A journal that cannot be read cannot be written either, and the run's outcome says so.
    feed.follow(view, signal).catch(() => {});
  };
  const onChange = ({ isReopened = false } = {}) => {
    const { view } = conversation;
    composer.upcoming = conversation.upcoming;
    feed.version++;
    if (feed.view && view?.id !== feed.view.id) {
      feed.clear();
      Object.assign(ui, { ...initialUi(ui.mode), composer, dialog: ui.dialog, anchor: undefined, review: undefined });
    }
    if (view === feed.view) return feed.catchUp();
    if (view) follow(view);
    if (!view || !isReopened) return;
    feed.forgetWarnings();
    for (const { text } of personsMessages(view)) composer.history.add(typedPartOf(text));
  };
  feed.keptJobOutput = () => conversation.jobOutput;
  conversation.onChange = onChange;
  conversation.onWarning = (message) => {
    const earlier = composer.panel?.title.includes(WARNING) ? composer.panel.pager.lines.slice(-MAX_WARNING_LINES) : [];
    showPanel(context, WARNING, [...earlier, ...linesOf(message)]);
    feed.version++;
  };
  onChange({ isReopened: true });
}
