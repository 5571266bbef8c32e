// A language model of a few megabytes, as a GGUF file, for tests against real servers. Its one layer does nothing, so
// each token depends on the one before it alone. After a user's message it calls `ls`; after a result it answers.

export const ANSWER = "Listed.";
const [AFTER_USER, AFTER_RESULT, END] = ["<|user_end|>", "<|result_end|>", "<|end|>"];
const CALL = ["<tool_call>", '{"name":"ls","arguments":{"path":"."}}', "</tool_call>"];
const CHAINS = [
  [AFTER_USER, ...CALL, END],
  [AFTER_RESULT, ANSWER, END],
];

/** In Ollama's template language. Ollama reads from it that the model calls tools, and how. */
export const templateFor = ({ thinks }) =>
  `{{ .System }}{{ range .Tools }}{{ .Function }}{{ end }}{{ range .Messages }}` +
  `{{ if eq .Role "user" }}{{ .Content }}${AFTER_USER}{{ end }}` +
  `{{ if eq .Role "tool" }}{{ .Content }}${AFTER_RESULT}{{ end }}` +
  `{{ if eq .Role "assistant" }}${thinks ? "<think>{{ .Thinking }}</think>" : ""}{{ .Content }}{{ if .ToolCalls }}<tool_call>` +
  `{{ range .ToolCalls }}{"name":"{{ .Function.Name }}","arguments":{{ .Function.Arguments }}}{{ end }}` +
  `</tool_call>{{ end }}${END}{{ end }}{{ end }}`;

const WIDTH = 32;
const KIND = { word: 1, unknown: 2, control: 3, whole: 4, byte: 6 };

export function tinyModel(trainedWindow) {
  const tokens = vocabulary();
  const idOf = (text) => tokens.findIndex((token) => token.text === text);
  // A token that has a successor lies on an axis of its own. All others share the first, which leads to the end.
  const [embedding, unembedding] = [0, 1].map(() => new Float32Array(tokens.length * WIDTH));
  const steps = CHAINS.flatMap((chain) => chain.slice(1).map((next, at) => [chain[at], next]));
  for (const [id, { text }] of tokens.entries())
    embedding[id * WIDTH + 1 + steps.findIndex(([from]) => from === text)] = 1;
  for (const [axis, next] of [END, ...steps.map(([, next]) => next)].entries())
    unembedding[idOf(next) * WIDTH + axis] = 100;

  const norm = { shape: [WIDTH], values: new Float32Array(WIDTH).fill(1) };
  const nothing = { shape: [WIDTH, WIDTH], values: new Float32Array(WIDTH * WIDTH) };
  const idle = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
  return gguf(
    {
      "general.architecture": "llama",
      "llama.context_length": trainedWindow,
      "llama.block_count": 1,
      "llama.embedding_length": WIDTH,
      "llama.feed_forward_length": WIDTH,
      "llama.attention.head_count": 1,
      "llama.attention.layer_norm_rms_epsilon": 1e-6,
      "tokenizer.ggml.model": "llama",
      "tokenizer.ggml.tokens": tokens.map(({ text }) => text),
      "tokenizer.ggml.token_type": Int32Array.from(tokens, ({ kind }) => kind),
      "tokenizer.ggml.scores": Float32Array.from(tokens, ({ text }) => text.length),
      "tokenizer.ggml.eos_token_id": idOf(END),
    },
    {
      token_embd: { shape: [WIDTH, tokens.length], values: embedding },
      output: { shape: [WIDTH, tokens.length], values: unembedding },
      output_norm: norm,
      "blk.0.attn_norm": norm,
      "blk.0.ffn_norm": norm,
      ...Object.fromEntries(idle.map((name) => [`blk.0.${name}`, nothing])),
    },
  );
}

/** Any three letters are a token, so that a text has about as many as a real model finds in it. */
function vocabulary() {
  const letters = [..."▁abcdefghijklmnopqrstuvwxyz"];
  const longer = (words) => words.flatMap((word) => letters.map((letter) => word + letter));
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${Buffer.of(byte).toString("hex").toUpperCase()}>`);
  return Object.entries({
    unknown: ["<unk>"],
    control: ["<s>", END, AFTER_USER, AFTER_RESULT],
    whole: [...CALL, ANSWER],
    byte: bytes,
    word: [...letters, ...longer(letters), ...longer(longer(letters))],
  }).flatMap(([kind, texts]) => texts.map((text) => ({ text, kind: KIND[kind] })));
}

/** Version 3 of the format, with 32-bit floats. Every tensor here is a multiple of its alignment. */
function gguf(metadata, tensors) {
  const ALIGNMENT = 32;
  const TYPE = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 };
  const raw = (array) => Buffer.from(array.buffer);
  const word = (number) => raw(Uint32Array.of(number));
  const long = (number) => raw(BigUint64Array.of(BigInt(number)));
  const text = (string) => [long(Buffer.byteLength(string)), Buffer.from(string)];
  const typed = (value) => {
    if (typeof value === "string") return [word(TYPE.string), text(value)];
    if (Number.isInteger(value)) return [word(TYPE.uint32), word(value)];
    if (typeof value === "number") return [word(TYPE.float32), raw(Float32Array.of(value))];
    const type = Array.isArray(value) ? TYPE.string : value instanceof Int32Array ? TYPE.int32 : TYPE.float32;
    return [word(TYPE.array), word(type), long(value.length), Array.isArray(value) ? value.map(text) : raw(value)];
  };

  const [entries, weights] = [Object.entries(metadata), Object.entries(tensors)];
  const data = weights.map(([, { values }]) => raw(values));
  const offsetOf = (index) => data.slice(0, index).reduce((sum, { length }) => sum + length, 0);
  const header = Buffer.concat(
    [
      [Buffer.from("GGUF"), word(3), long(weights.length), long(entries.length)],
      entries.map(([key, value]) => [text(key), typed(value)]),
      weights.map(([name, { shape }], at) => [
        text(`${name}.weight`),
        word(shape.length),
        shape.map(long),
        word(0),
        long(offsetOf(at)),
      ]),
    ].flat(Number.POSITIVE_INFINITY),
  );
  return Buffer.concat([Buffer.concat([header], Math.ceil(header.length / ALIGNMENT) * ALIGNMENT), ...data]);
}
