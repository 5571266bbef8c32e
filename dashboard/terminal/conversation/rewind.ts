import type { RewindPoint } from "../../../orchestrator/runs/conversation/rewind-points.ts";
import { typedPartOf } from "../../../state/typed-part.ts";
import { oneLine, plural } from "../../text.ts";
import { isLeadAtWork } from "../lead.ts";
import { pagerOf } from "../views/pager.ts";
import { linesOf } from "../views/passage.ts";
import { describeAge } from "./age.ts";
import { giveBack } from "./composer.ts";
import { type PromptContext, pick, showPanel } from "./context.ts";

export function pickRewind(context: PromptContext): void {
  const asPick = (point: RewindPoint) => ({
    label: labelOf(point),
    note: [point.isLeft && "left branch", point.files > 0 && plural(point.files, "file"), describeAge(point.time)]
      .filter(Boolean)
      .join(" · "),
    choose: () => askWhat(context, point),
  });
  const picks = context.conversation.rewindPoints().then((points) => points.map(asPick).reverse());
  pick(context, "Go back to before a message", "You have sent no message yet.", picks);
}

const labelOf = ({ isEnd, text }: RewindPoint) => (isEnd ? `(the end, after) ${text}` : typedPartOf(text));

function askWhat(context: PromptContext, point: RewindPoint): void {
  const { ui, scene, effects } = context;
  const option = (key: string, label: string, conversation: boolean, files: boolean) => ({
    key,
    label,
    choose: () => effects.report(rewind(context, point, { conversation, files })),
  });
  const isPresentEnd = point.isEnd && !point.isLeft;
  const about = [
    oneLine(labelOf(point)),
    point.files > 0 ? `The lead's changes differ there in ${plural(point.files, "file")}.` : "No file would change.",
    isLeadAtWork(scene) ? "The lead is at work, and is stopped first." : "",
  ];
  ui.dialog = {
    title: "What goes back?",
    about: pagerOf(linesOf(about.join("\n"))),
    options: [
      ...(point.files > 0 && !isPresentEnd ? [option("b", "both", true, true)] : []),
      ...(isPresentEnd ? [] : [option("c", "the conversation", true, false)]),
      ...(point.files > 0 ? [option("f", "the files", false, true)] : []),
    ],
  };
}

async function rewind(context: PromptContext, point: RewindPoint, choice: { conversation: boolean; files: boolean }) {
  const { ui, composer, conversation } = context;
  const { message } = await conversation.rewind(point, choice);
  showPanel(context, "Rewound", message);
  [ui.selected, ui.anchor] = ["1", undefined];
  if (choice.conversation && !point.isEnd) giveBack(composer, typedPartOf(point.text));
}
