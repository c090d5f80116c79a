// Renders the grid's crops to small canvases. Few images are decoded at a time, so memory does not grow with the screen.
"use strict";

const MAX_CONCURRENT_DECODES = 4;
const CROP_CONTEXT_FACTOR = 1.5;
const MIN_CROP_SIDE = 24;

/** Return the bbox, with the aspect ratio of `cropSize`, that shows `bbox` with its surroundings. */
function computeCropRegion([x, y, width, height], cropSize) {
  const scale = Math.max(
    ...[width, height].map((side, axis) => Math.max(MIN_CROP_SIDE, side * CROP_CONTEXT_FACTOR) / cropSize[axis]),
  );
  const [regionWidth, regionHeight] = cropSize.map((side) => side * scale);
  return [x + (width - regionWidth) / 2, y + (height - regionHeight) / 2, regionWidth, regionHeight];
}

class CropRenderer {
  #cropsById = new Map();
  #activeImages = new Set();
  #onRendered;

  constructor(onRendered) {
    this.#onRendered = onRendered;
  }

  /**
   * Return one crop per item, render the new ones in order, and discard all others.
   * A crop is {image, region, canvas, state}, where state is "pending", "ready" or "failed".
   */
  requestCrops(items, cropSize) {
    const previousCrops = this.#cropsById;
    this.#cropsById = new Map(
      items.map((item) => {
        const id = `${item.key}${item.box.bbox}/${cropSize}`;
        return [id, previousCrops.get(id) ?? this.#createCrop(item, cropSize)];
      }),
    );
    this.#startDecodes();
    return [...this.#cropsById.values()];
  }

  #createCrop(item, cropSize) {
    const [width, height] = cropSize.map((side) => Math.round(side * devicePixelRatio));
    const region = computeCropRegion(item.box.bbox, cropSize);
    return { image: item.image, region, canvas: createElement("canvas", { width, height }), state: "pending" };
  }

  #startDecodes() {
    for (const { image, state } of this.#cropsById.values()) {
      if (this.#activeImages.size >= MAX_CONCURRENT_DECODES) return;
      if (state === "pending" && !this.#activeImages.has(image)) this.#renderCrops(image);
    }
  }

  async #renderCrops(image) {
    this.#activeImages.add(image);
    const element = new Image();
    await new Promise((resolve) => Object.assign(element, { onload: resolve, onerror: resolve, src: image.url }));
    // decode() moves the work off the main thread. If it rejects for lack of memory, drawImage() decodes instead.
    await element.decode().catch(() => {});
    for (const crop of this.#cropsById.values()) {
      if (crop.image !== image || crop.state !== "pending") continue;
      if (element.naturalWidth) this.#drawCrop(crop, element);
      crop.state = element.naturalWidth ? "ready" : "failed";
    }
    this.#activeImages.delete(image);
    this.#startDecodes();
    this.#onRendered();
  }

  #drawCrop({ image, region, canvas }, element) {
    const context = canvas.getContext("2d");
    const scale = canvas.width / region[2];
    context.setTransform(scale, 0, 0, scale, -region[0] * scale, -region[1] * scale);
    context.imageSmoothingQuality = "high";
    context.drawImage(element, 0, 0, ...image.size);
    Object.assign(context, { strokeStyle: "#3d9bff", lineWidth: devicePixelRatio / scale });
    for (const { bbox } of image.labels) context.strokeRect(...bbox);
  }
}
