import { type TProperties, type TSchema, Type } from "typebox";

// The short names in which the journal's schemas are written.

export const { String: Text, Number: Count, Boolean: Flag, Optional } = Type;
export const Nullable = <Schema extends TSchema>(schema: Schema) => Type.Union([schema, Type.Null()]);
export const Texts = Type.Array(Text());
export const agent = Text();

/** `slice` is in the journal of a batch that is dealt out, for what one of its slices recorded. */
export const event = <Name extends string, Fields extends TProperties>(type: Name, fields: Fields) =>
  Type.Object({
    seq: Count(),
    time: Text(),
    run: Text(),
    type: Type.Literal(type),
    slice: Optional(Count()),
    ...fields,
  });
