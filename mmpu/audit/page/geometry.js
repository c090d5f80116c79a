// Box geometry. A bbox is [x, y, width, height] in pixels of the upright original image. A box is {bbox, category}.
"use strict";

const clamp = (value, minimum, maximum) => Math.max(minimum, Math.min(value, maximum));

function computeIou(first, second) {
  const width = Math.min(first[0] + first[2], second[0] + second[2]) - Math.max(first[0], second[0]);
  const height = Math.min(first[1] + first[3], second[1] + second[3]) - Math.max(first[1], second[1]);
  if (width <= 0 || height <= 0) return 0;
  return (width * height) / (first[2] * first[3] + second[2] * second[3] - width * height);
}

/** Return whether two boxes have one class and almost the same edges. `mmpu apply` never adds the second. */
function isIdenticalBox(first, second) {
  return first.category === second.category && computeIou(first.bbox, second.bbox) >= AUDIT.iou_thresholds.identical;
}

/** Return whether two boxes are on one object, by the rule of `mmpu apply`. `distinct` marks a separate object. */
function isSameObject(first, second) {
  if (first.distinct || second.distinct) return isIdenticalBox(first, second);
  const threshold = AUDIT.iou_thresholds[first.category === second.category ? "same_class" : "other_class"];
  return computeIou(first.bbox, second.bbox) >= threshold;
}

/** Return whether `mmpu apply` has added `box` to `image` before. The user may have edited or deleted that label since. */
function wasApplied(box, image) {
  const getEdges = ([x, y, width, height]) => [x, y, x + width, y + height];
  const edges = getEdges(box.bbox);
  return image.applied.some(
    ({ category, bbox }) =>
      category === box.category &&
      getEdges(bbox).every((edge, index) => Math.abs(edge - edges[index]) <= AUDIT.applied_edge_tolerance),
  );
}

/** Return the bbox between two [x, y] points, clipped to `imageSize` and rounded to 0.01 px. */
function createBbox(firstPoint, secondPoint, imageSize) {
  const round = (value) => Math.round(value * 100) / 100;
  const [[left, right], [top, bottom]] = imageSize.map((side, axis) =>
    [firstPoint[axis], secondPoint[axis]].map((value) => round(clamp(value, 0, side))).sort((a, b) => a - b),
  );
  return [left, top, round(right - left), round(bottom - top)];
}

/** Position `element` over `bbox`, in percentages of a parent that displays the bbox `region`. */
function positionElement(element, [x, y, width, height], region) {
  Object.assign(element.style, {
    left: `${(100 * (x - region[0])) / region[2]}%`,
    top: `${(100 * (y - region[1])) / region[3]}%`,
    width: `${(100 * width) / region[2]}%`,
    height: `${(100 * height) / region[3]}%`,
  });
  return element;
}
