import { createRequire } from "node:module";
import type * as Photon from "@silvia-odwyer/photon-node";
import { imageDimensionsFromData } from "image-dimensions";
import type { Image } from "../../../protocol/conversation.ts";

// An image that a provider refuses would fail every later request of the conversation, so these are the strictest
// provider's limits: 5 MB once it is in base64, and the length of a side in a request with many images.
const MAX_SENT_BYTES = 3_750_000;
const MAX_SIDE = 2000;
/** Of what is scaled. Each pixel then takes about 25 bytes of memory. */
export const MAX_IMAGE_BYTES = 32_000_000;
const MAX_PIXELS = 64_000_000;
const REMEMBERED = 1000;
const DAMAGED = { problem: "is damaged or incomplete" };
const PHOTON = "@silvia-odwyer/photon-node";

const SIGNATURES = [
  ["image/png", /^89504e470d0a1a0a.{32}/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
] as const;

/** By content, because providers refuse an image whose declared type is wrong. */
export function imageType(start: Buffer): string | undefined {
  const hex = start.toString("hex", 0, 24);
  return SIGNATURES.find(([, signature]) => signature.test(hex))?.[0];
}

/** `scaled` says how its size was changed. A `problem` finishes a sentence that begins with "it". */
type Fitted = { image: Image; scaled?: string; problem?: undefined } | { problem: string };

/** Digests of images that can be sent as they are. Hooks hand back the same ones at every request. */
const sound = new Set<string>();

/** An image as every provider takes it, or why it cannot be sent. */
export function fitImage(bytes: Buffer): Fitted {
  if (bytes.length > MAX_IMAGE_BYTES) return { problem: `is over ${MAX_IMAGE_BYTES} bytes` };
  const mimeType = imageType(bytes);
  if (!mimeType) return { problem: "is not a PNG, JPEG, GIF or WebP" };
  const { width = 0, height = 0 } = imageDimensionsFromData(bytes) ?? {};
  if (width * height > MAX_PIXELS) return { problem: `has over ${MAX_PIXELS} pixels` };
  // The decoder makes do with the start of a lossy WebP.
  if (mimeType === "image/webp" && bytes.length < bytes.readUInt32LE(4) + 8) return DAMAGED;
  const digest = process.getBuiltinModule("node:crypto").hash("sha1", bytes);
  const smaller = sound.has(digest) ? undefined : withPhoton((photon) => shrunk(photon, bytes, mimeType));
  if (smaller) return smaller;
  if (sound.size === REMEMBERED) sound.clear();
  sound.add(digest);
  return { image: { mimeType, data: bytes.toString("base64") } };
}

/** Undefined for an image that decodes, and is small enough already. */
function shrunk(photon: typeof Photon, bytes: Buffer, mimeType: string): Fitted | undefined {
  const whole = photon.PhotonImage.new_from_byteslice(bytes);
  const [width, height] = [whole.get_width(), whole.get_height()];
  if (Math.max(width, height) <= MAX_SIDE && bytes.length <= MAX_SENT_BYTES) return void whole.free();
  // Noise can be too large even as a JPEG of the full size, but never at half of it.
  for (let side = Math.min(MAX_SIDE, Math.max(width, height)); ; side /= 2) {
    const scale = (length: number) => Math.max(1, Math.round((length * side) / Math.max(width, height)));
    const small = photon.resize(whole, scale(width), scale(height), photon.SamplingFilter.CatmullRom);
    const png = mimeType === "image/jpeg" ? undefined : small.get_bytes();
    const encoded = png && png.length <= MAX_SENT_BYTES ? png : withExifOf(bytes, small.get_bytes_jpeg(85));
    if (encoded.length > MAX_SENT_BYTES) continue;
    return {
      image: { mimeType: encoded === png ? "image/png" : "image/jpeg", data: Buffer.from(encoded).toString("base64") },
      scaled:
        scale(width) < width || scale(height) < height
          ? `scaled from ${width}x${height} to ${scale(width)}x${scale(height)}`
          : undefined,
    };
  }
}

/** A camera says there which way up a photograph is. */
function withExifOf(original: Buffer, jpeg: Uint8Array): Uint8Array {
  const start = original.subarray(0, 1024).indexOf("Exif\0\0") - 4;
  if (start < 2 || original.readUInt16BE(start) !== 0xffe1) return jpeg;
  const segment = original.subarray(start, start + 2 + original.readUInt16BE(start + 2));
  return Buffer.concat([jpeg.subarray(0, 2), segment, jpeg.subarray(2)]);
}

/** Its WebAssembly is of no use after a failure, and never gives memory back. So it is kept only after a mere check. */
function withPhoton(work: (photon: typeof Photon) => Fitted | undefined): Fitted | undefined {
  const load = createRequire(import.meta.url);
  const photon: typeof Photon = load(PHOTON);
  let result: Fitted | undefined;
  try {
    result = work(photon);
  } catch {
    result = DAMAGED;
  }
  if (result) delete load.cache[load.resolve(PHOTON)];
  return result;
}
