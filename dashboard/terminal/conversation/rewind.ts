import type { RewindChoice } from "../../../orchestrator/runs/conversation/rewind.ts";
import type { RewindPoint } from "../../../orchestrator/runs/conversation/rewind-points.ts";
import { typedPartOf } from "../../../state/typed-part.ts";
import { oneLine, plural } from "../../text.ts";
import { isLeadAtWork } from "../lead.ts";
import { describeAge } from "./age.ts";
import { giveBack } from "./composer.ts";
import { changeOrAsk } from "./conflicts.ts";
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

const labelOf = ({ isEnd, text }: RewindPoint) => `${isEnd ? "end of the branch: " : ""}${typedPartOf(text)}`;

function askWhat(context: PromptContext, point: RewindPoint): void {
  const { scene } = context;
  const { files, isEnd, isLeft } = point;
  const option = (label: string, choice: RewindChoice) => ({
    label,
    note: [
      choice.files ? `changes ${plural(files, "file")}` : "changes no file",
      isLeadAtWork(scene) && "stops the lead",
    ]
      .filter(Boolean)
      .join(" · "),
    choose: () => changeOrAsk(context, (leave) => rewind(context, point, { ...choice, leave })),
  });
  const hasConversation = !isEnd || isLeft;
  const options = [
    hasConversation && files > 0 && option("The conversation and the files", { conversation: true, files: true }),
    hasConversation && option("Only the conversation", { conversation: true, files: false }),
    files > 0 && option("Only the files", { conversation: false, files: true }),
  ];
  const title = `Go back to ${isEnd ? "the " : "before: "}${oneLine(labelOf(point))}`;
  pick(
    context,
    title,
    "",
    options.filter((each) => each !== false),
  );
}

async function rewind(context: PromptContext, point: RewindPoint, choice: RewindChoice) {
  const { ui, composer, conversation } = context;
  const { message } = await conversation.rewind(point, choice);
  showPanel(context, "Rewound", message);
  [ui.selected, ui.anchor] = ["1", undefined];
  if (choice.conversation && !point.isEnd) giveBack(composer, typedPartOf(point.text));
}
