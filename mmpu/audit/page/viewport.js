// Displays one image with its boxes, and turns pointer input into panning, zooming, resizing and drawing.
"use strict";

const FOCUS_CONTEXT_FACTOR = 3;
const MIN_FOCUS_SIDE = 160;
const VIEWPORT_MARGIN = 16;
const MAX_SCALE = 32;
const DRAG_THRESHOLD = 3; // CSS pixels
// The index in [left, top, right, bottom] that each compass letter of a handle moves.
const EDGE_INDICES = { w: 0, n: 1, e: 2, s: 3 };
const HANDLES = ["w", "n", "e", "s", "nw", "ne", "sw", "se"];

class Viewport {
  #element = getElement("viewport");
  #layer = getElement("image-layer");
  #callbacks;
  #image;
  #selectedBbox;
  #focusedSize = [0, 0];
  #scale = 1;
  #offset = [0, 0];
  #pointers = new Map();
  #drag = null; // {type: "pan" | "resize" | "draw", start, handle, element, hasMoved, bbox}
  #isDrawing = false;

  /** `callbacks` has onLoad(), onClick(point), onResize(bbox), onDraw(bbox) and onViewportResize(). */
  constructor(callbacks) {
    this.#callbacks = callbacks;
    this.#element.onpointerdown = (event) => this.#startDrag(event);
    this.#element.onpointermove = (event) => this.#continueDrag(event);
    this.#element.onpointerup = this.#element.onpointercancel = (event) => this.#endDrag(event);
    // Chromium starts a fling after a fast drag despite `touch-action: none`, and the tap that stops it fires no click.
    this.#element.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
    this.#element.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        this.zoomBy(Math.exp(-clamp(event.deltaY, -120, 120) / 400), this.#getPointerPosition(event));
      },
      { passive: false },
    );
    // The observer also fires one frame after the view is shown, when focusOn() has already used the new size.
    new ResizeObserver(() => {
      const hasChanged = this.#size.some((side, axis) => side !== this.#focusedSize[axis]);
      if (hasChanged && this.#element.clientWidth) callbacks.onViewportResize();
    }).observe(this.#element);
  }

  get isLoaded() {
    const { complete, naturalWidth } = getElement("image");
    return complete && naturalWidth > 0;
  }

  get #size() {
    return [this.#element.clientWidth, this.#element.clientHeight];
  }

  /** `boxes` is a list of {bbox, status, tag, isSelected, hasLowScore}. */
  render(image, boxes, isDrawing) {
    if (image !== this.#image) this.#loadImage(image);
    this.#isDrawing = isDrawing;
    this.#element.classList.toggle("drawing", isDrawing);
    this.#selectedBbox = boxes.find((box) => box.isSelected)?.bbox;
    getElement("boxes").replaceChildren(...boxes.map((box) => this.#createBoxElement(box)));
  }

  /** Show `bbox` with its surroundings, or the whole image if it is null. */
  focusOn(bbox) {
    const [imageSize, size] = [this.#image.size, this.#size];
    this.#focusedSize = size;
    const span = imageSize.map((side, axis) =>
      bbox ? Math.min(side, Math.max(MIN_FOCUS_SIDE, FOCUS_CONTEXT_FACTOR * bbox[axis + 2])) : side,
    );
    this.#scale = this.#computeFittingScale(span);
    this.#offset = size.map((side, axis) => {
      const slack = side - imageSize[axis] * this.#scale;
      if (!bbox || slack >= 0) return slack / 2;
      return clamp(
        side / 2 - (bbox[axis] + bbox[axis + 2] / 2) * this.#scale,
        slack - VIEWPORT_MARGIN,
        VIEWPORT_MARGIN,
      );
    });
    this.#applyTransform();
  }

  /** Return whether the centre of `bbox` is inside the viewport. */
  isVisible(bbox) {
    return this.#getCentre(bbox).every((value, axis) => value >= 0 && value <= this.#size[axis]);
  }

  /** Zoom by `factor` around the viewport position `anchor`. The default keeps a visible selected box in place. */
  zoomBy(factor, anchor) {
    const bbox = this.#selectedBbox;
    anchor ??= bbox && this.isVisible(bbox) ? this.#getCentre(bbox) : this.#size.map((side) => side / 2);
    const fittingScale = this.#computeFittingScale(this.#image.size);
    const scale = clamp(this.#scale * factor, fittingScale / 2, Math.max(MAX_SCALE, fittingScale));
    this.#offset = anchor.map((value, axis) => value - ((value - this.#offset[axis]) * scale) / this.#scale);
    this.#scale = scale;
    this.#applyTransform();
  }

  #getCentre(bbox) {
    return this.#offset.map((value, axis) => value + (bbox[axis] + bbox[axis + 2] / 2) * this.#scale);
  }

  #computeFittingScale(span) {
    return Math.min(...this.#size.map((side, axis) => Math.max(1, side - 2 * VIEWPORT_MARGIN) / span[axis]));
  }

  #loadImage(image) {
    this.#image = image;
    getElement("image-error").hidden = true;
    // A new element, because a reused one displays the previous image under the new boxes until it has loaded.
    const element = createElement("img", { id: "image", alt: image.file_name, draggable: false, src: image.url });
    element.onload = () => this.#callbacks.onLoad();
    element.onerror = () =>
      element.isConnected &&
      Object.assign(getElement("image-error"), {
        textContent: `Cannot load ${image.url}. Keep the review directory beside index.html.`,
        hidden: false,
      });
    getElement("image").replaceWith(element);
  }

  #createBoxElement({ bbox, status, tag = "", isSelected = false, hasLowScore = false }) {
    const element = createElement("div", { className: "box", dataset: { status } });
    element.classList.toggle("selected", isSelected);
    element.classList.toggle("low-score", hasLowScore);
    if (tag) element.append(createElement("span", { className: "tag" }, tag));
    if (isSelected) element.append(...HANDLES.map((handle) => createElement("i", { dataset: { handle } })));
    return positionElement(element, bbox, [0, 0, ...this.#image.size]);
  }

  #applyTransform() {
    const layerSize = this.#image.size.map((side) => side * this.#scale);
    // The image always reaches the centre of the viewport, so it cannot be panned out of view.
    this.#offset = this.#size.map((side, axis) => clamp(this.#offset[axis], side / 2 - layerSize[axis], side / 2));
    const [left, top, width, height] = [...this.#offset, ...layerSize].map((value) => `${value}px`);
    Object.assign(this.#layer.style, { left, top, width, height });
  }

  #getPointerPosition(event) {
    const { left, top } = this.#element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #toImagePoint(position) {
    return position.map((value, axis) => (value - this.#offset[axis]) / this.#scale);
  }

  #startDrag(event) {
    if (event.button !== 0 || event.target.closest("button")) return;
    const start = this.#getPointerPosition(event);
    this.#element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, start);
    if (this.#pointers.size > 1) {
      // A second finger cancels an edit and starts a pinch.
      if (this.#drag?.type === "draw") this.#drag.element.remove();
      if (this.#drag?.type === "resize")
        positionElement(this.#drag.element, this.#selectedBbox, [0, 0, ...this.#image.size]);
      this.#drag = { type: "pan", start, hasMoved: true };
    } else if (this.#isDrawing && this.isLoaded) {
      this.#drag = { type: "draw", start, element: this.#createBoxElement({ bbox: [0, 0, 0, 0], status: "accepted" }) };
    } else if (event.target.dataset.handle && this.isLoaded) {
      this.#drag = { type: "resize", start, handle: event.target.dataset.handle, element: event.target.parentElement };
    } else {
      this.#drag = { type: "pan", start };
    }
  }

  #continueDrag(event) {
    const drag = this.#drag;
    const previous = this.#pointers.get(event.pointerId);
    if (!previous || !drag) return;
    const position = this.#getPointerPosition(event);
    const computeDistance = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);
    drag.hasMoved ||= computeDistance(position, drag.start) >= DRAG_THRESHOLD;
    if (!drag.hasMoved) return;
    this.#pointers.set(event.pointerId, position);
    const otherFinger = [...this.#pointers.values()].find((other) => other !== position);
    if (otherFinger) {
      this.zoomBy(
        computeDistance(position, otherFinger) / Math.max(1, computeDistance(previous, otherFinger)),
        otherFinger,
      );
    } else if (drag.type === "pan") {
      this.#offset = this.#offset.map((value, axis) => value + position[axis] - previous[axis]);
      this.#applyTransform();
    } else {
      drag.bbox = this.#computeDraggedBbox(drag, position);
      positionElement(drag.element, drag.bbox, [0, 0, ...this.#image.size]);
      if (drag.type === "draw" && !drag.element.isConnected) getElement("boxes").append(drag.element);
    }
  }

  #computeDraggedBbox({ type, start, handle }, position) {
    if (type === "draw") return createBbox(this.#toImagePoint(start), this.#toImagePoint(position), this.#image.size);
    const [x, y, width, height] = this.#selectedBbox;
    const edges = [x, y, x + width, y + height];
    for (const index of Array.from(handle, (letter) => EDGE_INDICES[letter]))
      edges[index] += (position[index % 2] - start[index % 2]) / this.#scale;
    return createBbox(edges.slice(0, 2), edges.slice(2), this.#image.size);
  }

  #endDrag(event) {
    const drag = this.#drag;
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size) return;
    this.#drag = null;
    const isCompleted = event.type === "pointerup";
    if (drag.bbox) {
      // The callbacks receive null for a cancelled drag or a box with a side under 1 px.
      const bbox = isCompleted && drag.bbox[2] >= 1 && drag.bbox[3] >= 1 ? drag.bbox : null;
      this.#callbacks[drag.type === "draw" ? "onDraw" : "onResize"](bbox);
    } else if (isCompleted && !drag.hasMoved && drag.type === "pan") {
      this.#callbacks.onClick(this.#toImagePoint(drag.start));
    }
  }
}
