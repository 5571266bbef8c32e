import { renderReport } from "../../dashboard/report/page.tsx";

/** A made-up journal has no checkpoints. */
const NO_WORK = {
  diff: async () => ({ files: [], notes: [] }),
  findLeftOut: async () => ({ unmerged: [], landed: [] }),
};

export const piecesOf = (view) => renderReport(view, NO_WORK);
export const reportOf = async ({ view }) => [...(await piecesOf(view))].join("");
