// The crop grid. A screen is as many crops as fit without scrolling, so a commit decides only visible crops.
"use strict";

const TILE_GAP = 6;
const CAPTION_HEIGHT = 22;
const DEFAULT_TILE_SIDE = 132;
const MIN_TILE_SIDE = 56;
// At the default zoom the tiles shrink until this many fit, so that 1,000 candidates take at most 42 screens.
const MIN_TILES_PER_SCREEN = 24;
const GRID_ZOOM_FACTOR = 1.3;
const [MIN_GRID_ZOOM, MAX_GRID_ZOOM] = [-2, 4];

/** Return {columnCount, rowCount, capacity, cropSize} for an area of `width` x `height` CSS pixels. */
function computeGridLayout(width, height, zoomLevel) {
  const createLayout = (side) => {
    const columnCount = Math.max(1, Math.floor((width + TILE_GAP) / (side + TILE_GAP)));
    const rowCount = Math.max(1, Math.floor((height + TILE_GAP) / (side + TILE_GAP)));
    const cropSize = [
      (width + TILE_GAP) / columnCount - TILE_GAP,
      (height + TILE_GAP) / rowCount - TILE_GAP - CAPTION_HEIGHT,
    ];
    return {
      columnCount,
      rowCount,
      capacity: columnCount * rowCount,
      cropSize: cropSize.map((value) => Math.max(1, Math.round(value))),
    };
  };
  let side = DEFAULT_TILE_SIDE;
  while (side > MIN_TILE_SIDE && createLayout(side).capacity < MIN_TILES_PER_SCREEN) side -= 2;
  return createLayout(Math.max(MIN_TILE_SIDE, side * GRID_ZOOM_FACTOR ** zoomLevel));
}

class GridView {
  #review;
  #element = getElement("grid");
  #cropRenderer;
  #layout;
  #tiles = []; // {item, crop, isTicked, isLocked}
  #elementsByCrop = new WeakMap();

  constructor(review) {
    this.#review = review;
    this.#cropRenderer = new CropRenderer(() => this.#updateLoadingState());
    new ResizeObserver(() => this.#element.clientWidth && review.render()).observe(this.#element);
  }

  get #state() {
    return this.#review.state;
  }

  /** Return the item whose tile has the focus, or undefined. */
  getFocusedItem() {
    return this.#tiles[this.#getFocusedIndex()]?.item;
  }

  getFirstItem() {
    return (this.#tiles.find(({ item }) => !item.decision) ?? this.#tiles[0])?.item;
  }

  /** Render the screen and return whether it has any tile. */
  render() {
    const { queue } = this.#review;
    this.#layout = computeGridLayout(this.#element.clientWidth, this.#element.clientHeight, this.#state.gridZoom);
    const { columnCount, rowCount, capacity, cropSize } = this.#layout;
    let items = this.#state.screenKeys.map((key) => queue.getItem(key)).filter(Boolean);
    // The screen stays fixed while its items are decided one by one, so that no tile moves under the pointer.
    if (!items.length || this.#state.capacity !== capacity)
      items = this.#findItemsFrom(Math.max(0, queue.items.indexOf(items[0])));
    if (!items.length) items = this.#findItemsFrom(0);
    Object.assign(this.#state, { capacity, screenKeys: items.map((item) => item.key) });

    const nextItems = items.length ? this.#findItemsFrom(queue.items.indexOf(items.at(-1)) + 1) : [];
    const crops = this.#cropRenderer.requestCrops([...items, ...nextItems], cropSize);
    this.#tiles = items.map((item, index) => ({
      item,
      crop: crops[index],
      isTicked: this.#state.ticks[item.key] ?? item.status !== "rejected",
    }));
    this.#lockConflictingTiles();
    this.#element.style.gridTemplate = `repeat(${rowCount}, minmax(0, 1fr)) / repeat(${columnCount}, minmax(0, 1fr))`;
    const elements = this.#tiles.map((tile, index) => this.#renderTile(tile, index));
    const { children } = this.#element;
    if (elements.length !== children.length || elements.some((element, index) => element !== children[index])) {
      this.#element.replaceChildren(...elements);
    }
    this.#updateLoadingState();
    return items.length > 0;
  }

  /** Accept the ticked tiles and reject the unticked ones, in one undo step. */
  commitScreen() {
    if (!this.#review.displayTimer.hasElapsed) return;
    const { toAccept, toReject } = this.#planCommit();
    const decisions = [
      ...toAccept.map((item) => createDecision(item, "accept")),
      ...toReject.map((item) => createDecision(item, "reject")),
    ];
    this.#review.commit(`accepted ${toAccept.length}, rejected ${toReject.length}`, decisions);
    if (!this.#showNextScreen() && this.#state.filters.status === "undecided") this.#state.screenKeys = [];
  }

  goForward() {
    if (!this.#showNextScreen()) this.#review.announce("This is the last screen.");
  }

  goBackward() {
    const { queue } = this.#review;
    const earlierItems = queue.items
      .slice(0, Math.max(0, queue.items.indexOf(this.#tiles[0]?.item)))
      .filter((item) => matchesFilters(item, this.#state.filters));
    if (earlierItems.length)
      this.#showItems(this.#findItemsFrom(queue.items.indexOf(earlierItems.slice(-this.#layout.capacity)[0])));
    else this.#review.announce("This is the first screen. Undo returns to a screen that you accepted.");
  }

  invertTicks() {
    for (const { item, isTicked } of this.#tiles) this.#state.ticks[item.key] = !isTicked;
  }

  changeZoom(stepCount) {
    this.#state.gridZoom = clamp(this.#state.gridZoom + stepCount, MIN_GRID_ZOOM, MAX_GRID_ZOOM);
  }

  moveFocus(columnOffset, rowOffset) {
    const index = this.#getFocusedIndex();
    const nextIndex = index < 0 ? 0 : index + columnOffset + rowOffset * this.#layout.columnCount;
    this.#element.children[nextIndex]?.firstChild.focus();
  }

  #getFocusedIndex() {
    return [...this.#element.children].findIndex((element) => element.contains(document.activeElement));
  }

  #findItemsFrom(startIndex) {
    const { filters } = this.#state;
    return this.#review.queue.items
      .values()
      .drop(startIndex)
      .filter((item) => matchesFilters(item, filters))
      .take(this.#layout.capacity)
      .toArray();
  }

  #showItems(items) {
    this.#state.screenKeys = items.map((item) => item.key);
  }

  #showNextScreen() {
    const items = this.#findItemsFrom(this.#review.queue.items.indexOf(this.#tiles.at(-1)?.item) + 1);
    if (items.length) this.#showItems(items);
    return items.length > 0;
  }

  /** Lock each tile that would add a second box to an object. Of two ticked tiles the lower score is locked. */
  #lockConflictingTiles() {
    const untickedItems = new Set(this.#tiles.filter((tile) => !tile.isTicked).map((tile) => tile.item));
    const newItems = [];
    for (const tile of this.#tiles.toSorted((first, second) => second.item.box.score - first.item.box.score)) {
      const { item } = tile;
      tile.isLocked = item.status === "duplicate" || item.status === "applied";
      if (tile.isLocked || !tile.isTicked || item.status === "accepted") continue;
      const conflicts = this.#review.queue.findConflicts(item.image, item.box, item);
      tile.isLocked =
        isInLabels(item.box, item.image) ||
        conflicts.items.some((other) => !untickedItems.has(other)) ||
        newItems.some((other) => other.image === item.image && isSameObject(other.box, item.box));
      if (!tile.isLocked) newItems.push(item);
    }
  }

  #planCommit() {
    const tiles = this.#tiles.filter((tile) => !tile.isLocked && tile.crop.state !== "failed");
    return {
      toAccept: tiles.filter((tile) => tile.isTicked && tile.item.status !== "accepted").map((tile) => tile.item),
      toReject: tiles.filter((tile) => !tile.isTicked && tile.item.status !== "rejected").map((tile) => tile.item),
    };
  }

  #updateLoadingState() {
    if (this.#state.view !== "grid") return;
    for (const { crop } of this.#tiles) this.#elementsByCrop.get(crop).dataset.crop = crop.state;
    const { toAccept, toReject } = this.#planCommit();
    getElement("commit-label").textContent =
      `Accept ${toAccept.length}${toReject.length ? `, reject ${toReject.length}` : ""}`;
    const isLoaded = this.#tiles.length > 0 && this.#tiles.every(({ crop }) => crop.state !== "pending");
    this.#review.displayTimer.update(`grid ${this.#state.screenKeys}`, isLoaded);
  }

  #toggleTile(index, event) {
    const tile = this.#tiles[index];
    if (tile.isLocked) return this.#review.openItem(tile.item, true);
    const anchorIndex = this.#tiles.findIndex(({ item }) => item.key === this.#state.lastToggledKey);
    const otherEnd = event.shiftKey && anchorIndex >= 0 ? anchorIndex : index;
    for (const { item } of this.#tiles.slice(Math.min(index, otherEnd), Math.max(index, otherEnd) + 1))
      this.#state.ticks[item.key] = !tile.isTicked;
    this.#state.lastToggledKey = tile.item.key;
  }

  #createTileElement({ item, crop }) {
    const outline = positionElement(createElement("span", { className: "outline" }), item.box.bbox, crop.region);
    const checkbox = createElement(
      "button",
      { className: "crop", role: "checkbox", title: item.image.file_name },
      crop.canvas,
      outline,
    );
    const caption = createElement("button", { className: "caption", title: "Change the class", tabIndex: -1 });
    const opener = createElement("button", {
      className: "open",
      title: "Open the image",
      ariaLabel: "Open the image",
      tabIndex: -1,
    });
    caption.onclick = () => this.#review.run(() => crop.state === "ready" && this.#review.chooseClass(item));
    opener.onclick = () => this.#review.run(() => this.#review.openItem(item, true));
    return createElement(
      "div",
      { className: "tile" },
      checkbox,
      caption,
      opener,
      createElement("span", { className: "badge" }),
    );
  }

  #renderTile(tile, index) {
    const { item, crop, isTicked, isLocked } = tile;
    if (!this.#elementsByCrop.has(crop)) this.#elementsByCrop.set(crop, this.#createTileElement(tile));
    const element = this.#elementsByCrop.get(crop);
    const [checkbox, caption, , badge] = element.children;
    const { category, score } = item.box;
    Object.assign(checkbox, { ariaChecked: isTicked && !isLocked, ariaLabel: `${category} ${formatScore(score)}` });
    checkbox.onclick = (event) => this.#review.run(() => this.#toggleTile(index, event));
    caption.replaceChildren(createElement("span", {}, category), createElement("small", {}, formatScore(score)));
    element.dataset.tick = isLocked ? "locked" : isTicked ? "on" : "off";
    // The golden angle gives consecutive classes distant hues.
    element.style.setProperty("--class-hue", 250 + AUDIT.classes.indexOf(category) * 137.5);
    badge.textContent =
      isLocked && item.status === "undecided" ? "duplicate" : item.status === "undecided" ? "" : describeStatus(item);
    return element;
  }
}

function describeStatus(item) {
  if (item.status === "applied") return "in the labels";
  if (item.status !== "accepted") return item.status;
  return item.origin === "drawn" ? "drawn" : item.decision.original ? "corrected" : "accepted";
}
