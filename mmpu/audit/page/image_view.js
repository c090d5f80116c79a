// The image view: one image with all its items, of which one is selected for a decision or a correction.
"use strict";

const IMAGE_ZOOM_FACTOR = 1.5;
const MIN_GUESS_IOU = 0.3;
const LOW_SCORE = 0.2; // an undecided box below it has a thinner outline

class ImageView {
  #review;
  #viewport;
  #focusedKey = null;
  #areBoxesHidden = false;
  #isDrawing = false;
  #preloadedImage = new Image();

  constructor(review) {
    this.#review = review;
    this.#viewport = new Viewport({
      onLoad: () => review.render(),
      onViewportResize: () => this.#focusOnSelected(),
      onClick: (point) => review.run(() => this.#selectAt(point)),
      onResize: (bbox) => review.run(() => bbox && review.acceptItem(this.selectedItem, { bbox })),
      onDraw: (bbox) => review.run(() => bbox && this.#addDrawnBox(bbox)),
    });
  }

  get #state() {
    return this.#review.state;
  }

  get selectedItem() {
    return this.#review.queue.getItem(this.#state.selectedKey);
  }

  /** Make the next render show the selected box, with all boxes visible. */
  resetViewport() {
    this.#focusedKey = null;
  }

  /** Render the view and return whether an item is selected. */
  render() {
    const { queue, displayTimer } = this.#review;
    const item = this.selectedItem ?? queue.items.find((other) => matchesFilters(other, this.#state.filters));
    this.#state.selectedKey = item?.key ?? null;
    if (!item) {
      displayTimer.update("", false);
      return false;
    }
    const needsFocus = item.key !== this.#focusedKey;
    if (needsFocus) this.#areBoxesHidden = this.#isDrawing = false;
    this.#focusedKey = item.key;
    this.#renderPanel(item);
    this.#viewport.render(item.image, this.#areBoxesHidden ? [] : this.#getBoxes(item), this.#isDrawing);
    if (needsFocus) this.#focusOnSelected();
    displayTimer.update(`image ${item.key}`, this.#viewport.isLoaded);
    const nextItem = this.#findNextUndecided(item);
    if (nextItem) this.#preloadedImage.src = nextItem.image.url;
    const isPressedByAction = {
      toggleWholeImage: this.#state.showsWholeImage,
      toggleBoxes: this.#areBoxesHidden,
      toggleDrawing: this.#isDrawing,
    };
    for (const [action, isPressed] of Object.entries(isPressedByAction)) getButtons(action)[0].ariaPressed = isPressed;
    return true;
  }

  async acceptSelected() {
    const item = this.selectedItem;
    if (this.#checkSelectedIsSeen() && (await this.#review.acceptItem(item))) this.#advanceFrom(item);
  }

  rejectSelected() {
    const item = this.selectedItem;
    if (!this.#checkSelectedIsSeen()) return;
    this.#review.commit(`rejected ${item.box.category}`, [createDecision(item, "reject")]);
    this.#advanceFrom(item);
  }

  clearSelected() {
    const item = this.selectedItem;
    if (!item?.decision) return;
    this.#review.commit(`cleared the decision on ${item.box.category}`, [], [item.key]);
    // Only a candidate of this audit exists without a decision.
    if (item.origin !== "audit")
      this.#select(item.image.items.find((other) => matchesFilters(other, this.#state.filters)));
  }

  chooseClass() {
    return this.#checkSelectedIsSeen() && this.#review.chooseClass(this.selectedItem);
  }

  acceptAlternative(index) {
    const item = this.selectedItem;
    const category = item && getClassGuesses(item)[index];
    return category && this.#checkSelectedIsSeen() && this.#review.acceptItem(item, { category });
  }

  /** Select the previous (`direction` -1) or next (1) item of the queue. Among undecided ones, decided ones count too. */
  moveInQueue(direction) {
    const { items } = this.#review.queue;
    const { filters } = this.#state;
    const isListed = (item) =>
      matchesFilters(item, filters.status === "undecided" && item.decision ? { ...filters, status: "all" } : filters);
    const index = this.selectedItem ? items.indexOf(this.selectedItem) : items.length;
    const item = direction > 0 ? items.slice(index + 1).find(isListed) : items.slice(0, index).findLast(isListed);
    if (item) this.#review.openItem(item, false);
  }

  moveInImage(direction) {
    const items = this.selectedItem ? this.#getListedItems(this.selectedItem) : [];
    const item = items[items.indexOf(this.selectedItem) + direction];
    if (item) this.#select(item);
  }

  changeZoom(stepCount) {
    if (this.selectedItem) this.#viewport.zoomBy(IMAGE_ZOOM_FACTOR ** stepCount);
  }

  toggleWholeImage() {
    this.#state.showsWholeImage = !this.#state.showsWholeImage;
    this.resetViewport();
  }

  toggleBoxes() {
    this.#areBoxesHidden = !this.#areBoxesHidden;
  }

  toggleDrawing() {
    this.#isDrawing = !this.#isDrawing;
    this.#areBoxesHidden = false;
    if (this.#isDrawing) this.#review.announce("Drag over the object to draw its box.");
  }

  /** Leave the drawing mode, or else the image view. */
  goUp() {
    if (this.#isDrawing) this.#isDrawing = false;
    else this.#review.showGrid();
  }

  #focusOnSelected() {
    const item = this.selectedItem;
    if (item) this.#viewport.focusOn(this.#state.showsWholeImage ? null : item.box.bbox);
  }

  /** Return whether the selected box may be decided. If it is hidden or out of view, show it and return false. */
  #checkSelectedIsSeen() {
    if (!this.#review.displayTimer.hasElapsed) return false;
    if (!this.#areBoxesHidden && this.#viewport.isVisible(this.selectedItem.box.bbox)) return true;
    this.resetViewport();
    this.#review.displayTimer.update("", false);
    this.#review.announce("The box was not visible, so nothing was decided.");
    return false;
  }

  #isUndecided(item) {
    return item.status === "undecided" && matchesFilters(item, { ...this.#state.filters, status: "all" });
  }

  #findNextUndecided(item) {
    const { items } = this.#review.queue;
    const index = items.indexOf(item);
    return (
      items.find((other, otherIndex) => otherIndex > index && this.#isUndecided(other)) ??
      items.find((other) => this.#isUndecided(other))
    );
  }

  /** Move on after a decision. Never selects a decided item, unless the filter lists only decided ones. */
  #advanceFrom(item) {
    const state = this.#state;
    const nextInImage = state.staysInImage && item.image.items.find((other) => this.#isUndecided(other));
    if (nextInImage) this.#select(nextInImage);
    else if (state.returnsToGrid) this.#review.showGrid();
    else if (!["undecided", "all"].includes(state.filters.status)) this.moveInQueue(1);
    else if (this.#findNextUndecided(item)) this.#review.openItem(this.#findNextUndecided(item), false);
    else Object.assign(state, { selectedKey: null, filters: { ...state.filters, status: "undecided" } });
  }

  /** Select another item of the current image, without moving the viewport if the item is visible. */
  #select(item) {
    Object.assign(this.#state, { selectedKey: item?.key ?? null, staysInImage: true });
    if (item && this.#viewport.isVisible(item.box.bbox) && !this.#areBoxesHidden) this.#focusedKey = item.key;
  }

  #selectAt([x, y]) {
    if (this.#areBoxesHidden) return;
    const computeArea = ({ box }) => box.bbox[2] * box.bbox[3];
    const containsPoint = ({ box: { bbox } }) =>
      x >= bbox[0] && y >= bbox[1] && x <= bbox[0] + bbox[2] && y <= bbox[1] + bbox[3];
    const hits = this.#getListedItems(this.selectedItem)
      .filter(containsPoint)
      .sort((first, second) => computeArea(first) - computeArea(second));
    // Repeated clicks cycle through overlapping boxes, from the smallest.
    if (hits.length) this.#select(hits[(hits.indexOf(this.selectedItem) + 1) % hits.length]);
  }

  async #addDrawnBox(bbox) {
    const { image, box } = this.selectedItem;
    const overlappingItems = image.items.filter((item) => computeIou(item.proposal.bbox, bbox) >= MIN_GUESS_IOU);
    const category = await promptForClass(
      overlappingItems.flatMap((item) => [item.proposal.category, ...item.alternatives]),
      box.category,
    );
    if (!category) return;
    const decision = {
      file_name: image.file_name,
      bbox,
      category,
      score: null,
      decision: "accept",
      decided_at: Date.now(),
      drawn: true,
    };
    if (!(await this.#review.commitAccept(`drew ${category}`, image, decision))) return;
    this.#isDrawing = false;
    this.#select(this.#review.queue.getItem(getBoxKey(decision)));
  }

  #getListedItems(selectedItem) {
    const filters = { category: "", status: "all", minPercent: this.#state.filters.minPercent };
    return selectedItem.image.items.filter(
      (item) => item === selectedItem || item.decision || matchesFilters(item, filters),
    );
  }

  #getBoxes(selectedItem) {
    const labels = selectedItem.image.labels.map(({ bbox, category, isIgnored }) => ({
      bbox,
      status: isIgnored ? "ignored" : "label",
      tag: category,
    }));
    const items = this.#getListedItems(selectedItem).map((item) => ({
      bbox: item.box.bbox,
      status: item.status,
      tag: item === selectedItem || item.status === "accepted" ? item.box.category : "",
      isSelected: item === selectedItem,
      hasLowScore: !item.decision && item.box.score < LOW_SCORE,
    }));
    return [...labels, ...items];
  }

  #renderPanel(item) {
    getElement("selected-class").textContent = item.box.category;
    getElement("selected-score").textContent = formatScore(item.box.score);
    Object.assign(getElement("selected-status"), { textContent: describeStatus(item) }).dataset.status = item.status;
    getElement("file-name").textContent = item.image.split
      ? `${item.image.file_name} (${item.image.split})`
      : item.image.file_name;
    getElement("alternatives").replaceChildren(
      ...getClassGuesses(item).map((category, index) =>
        createElement(
          "button",
          {
            title: `Accept as ${category}`,
            onclick: (event) => event.detail < 2 && this.#review.run(() => this.acceptAlternative(index)),
          },
          `${category} `,
          createElement("kbd", {}, index + 1),
        ),
      ),
    );
    getElement("image-items").replaceChildren(
      ...this.#getListedItems(item).map((other) =>
        createElement(
          "button",
          {
            ariaCurrent: other === item,
            dataset: { status: other.status },
            onclick: () => this.#review.run(() => this.#select(other)),
          },
          createElement("span", {}, other.box.category),
          createElement("small", {}, other.status === "undecided" ? "" : describeStatus(other)),
          createElement("small", {}, formatScore(other.box.score)),
        ),
      ),
    );
    getElement("image-items").querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
  }
}

/** Return the model's classes for `item`, best first, other than its current class. */
function getClassGuesses(item) {
  return [item.proposal.category, ...item.alternatives].filter((category) => category !== item.box.category);
}
