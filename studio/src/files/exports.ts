/** Downloads: the shown page as a picture, and the flat net as the server writes it. */

import { api, type ExportFormat } from "../api";
import { svgFile } from "../canvas/still";
import { surface } from "../canvas/state";
import { origin } from "../store/document";
import { notify } from "../store/layout";
import { compile, handleOf } from "../store/model";
import { stem } from "./files";

const PNG_SCALE = 2;
/** Below what browsers allow a canvas. */
const PNG_SIDE = 8000;

async function rasterise(svg: string): Promise<Blob> {
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const scale = Math.min(PNG_SCALE, PNG_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  const context = canvas.getContext("2d")!;
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

function download(content: Blob | string, extension: string): void {
  const link = document.createElement("a");
  link.download = `${stem(origin.value.name)}.${extension}`;
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export async function exportPicture(format: "svg" | "png"): Promise<void> {
  const svg = svgFile(surface.value!.figures);
  download(format === "png" ? await rasterise(svg) : svg, format);
}

export async function exportNet(format: ExportFormat): Promise<void> {
  const { text, extension, warnings } = await api.export(handleOf(await compile()), format);
  download(text, extension);
  if (warnings.length) notify(`Exported, but ${warnings.map(({ message }) => message).join("; ")}.`, "warn");
}
