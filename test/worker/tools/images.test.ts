import { imageDimensionsFromData } from "image-dimensions";
import { expect, test } from "vitest";
import { picture } from "../../support/images.ts";
import { workbench } from "./workbench.ts";

const GIF = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");
const read = (bytes) => workbench({ "picture.txt": bytes }).run("read", { path: "picture.txt" });

test.each(["png", "jpeg", "webp", "gif"])(
  "a %s is known by its content, and refused when half of it is missing",
  async (format) => {
    const bytes = format === "gif" ? GIF : picture(format, 64, 48, { isNoise: true });
    await expect(read(bytes.subarray(0, 0.7 * bytes.length))).rejects.toThrow("damaged or incomplete");
    expect((await read(bytes)).images).toEqual([{ mimeType: `image/${format}`, data: bytes.toString("base64") }]);
  },
);

test.each([
  ["png", 2560, 32, { width: 2000, height: 25 }],
  ["jpeg", 40, 4000, { width: 20, height: 2000 }],
  ["png", 9000, 1, { width: 2000, height: 1 }],
])("a %s of %i by %i is scaled, and the model is told", async (format, width, height, size) => {
  const { text, images } = await read(picture(format, width, height));
  expect(imageDimensionsFromData(Buffer.from(images[0].data, "base64"))).toEqual({ ...size, type: format });
  expect(text).toBe(`[image/${format}, scaled from ${width}x${height} to ${size.width}x${size.height}]`);
});

test("a scaled photograph keeps the note of which way up it is", async () => {
  const exif = Buffer.from("ffe1000c45786966000049492a00", "hex");
  const jpeg = picture("jpeg", 2400, 16);
  const { images } = await read(Buffer.concat([jpeg.subarray(0, 2), exif, jpeg.subarray(2)]));
  expect(Buffer.from(images[0].data, "base64").indexOf(exif)).toBe(2);
});

test("an image with too many bytes for a request becomes a JPEG", async () => {
  const [{ mimeType, data }] = (await read(picture("png", 1100, 1000, { isNoise: true }))).images;
  expect([mimeType, data.length < 5_000_000]).toEqual(["image/jpeg", true]);
});

test("an image that claims too many pixels is refused before it is decoded", async () => {
  const bytes = picture("png", 1, 1);
  for (const at of [16, 20]) bytes.writeUInt32BE(50_000, at);
  await expect(read(bytes)).rejects.toThrow("has over 64000000 pixels");
});
