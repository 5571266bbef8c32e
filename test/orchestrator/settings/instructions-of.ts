/** The files that an agent in the project's folder starts with, if no rule guards any. */
export const instructionsOf = ({ instructions, project }) => instructions.atStart(project, () => true).files;
