/** The bundle, and the tests, take a stylesheet as its text. */
declare module "*.css" {
  const text: string;
  export default text;
}
