import { randomFillSync } from "node:crypto";
import { PhotonImage } from "@silvia-odwyer/photon-node";

/** A real image. With `isNoise` it does not compress. */
export function picture(format: "png" | "jpeg" | "webp", width, height, { isNoise = false } = {}) {
  const pixels = new Uint8Array(4 * width * height);
  const image = new PhotonImage(isNoise ? randomFillSync(pixels) : pixels.fill(200), width, height);
  const encode = {
    png: () => image.get_bytes(),
    jpeg: () => image.get_bytes_jpeg(80),
    webp: () => image.get_bytes_webp(),
  };
  return Buffer.from(encode[format]());
}
