import type { SpanContext } from "@opentelemetry/api";
import type { Variables } from "./variables.ts";

export interface Sampler {
  followsParent: boolean;
  /** The share of traces that it keeps. */
  ratio: number;
}

const ROOTS = ["always_on", "always_off", "traceidratio"];

export function samplerIn(variables: Variables): Sampler {
  const names = [...ROOTS, ...ROOTS.map((root) => `parentbased_${root}`)];
  const name = variables.choice("TRACES_SAMPLER", names) ?? "parentbased_always_on";
  const ratio = name.endsWith("ratio") ? (variables.ratio("TRACES_SAMPLER_ARG") ?? 1) : Number(name.endsWith("_on"));
  return { followsParent: name.startsWith("parentbased_"), ratio };
}

/** It depends on the id alone, so a resume comes to the same verdict, as does a program on OpenTelemetry's Node SDK. */
export function isSampled({ followsParent, ratio }: Sampler, traceId: string, parent?: SpanContext): boolean {
  if (followsParent && parent) return (parent.traceFlags & 1) === 1;
  const words = (traceId.match(/.{8}/g) ?? []).map((word) => Number.parseInt(word, 16));
  return ratio === 1 || words.reduce((all, word) => all ^ word, 0) >>> 0 < Math.floor(ratio * 0xffff_ffff);
}
