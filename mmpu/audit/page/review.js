// The controller: view state, commits with undo, and saving and loading.
"use strict";

const MAX_NAMED_FILES = 3;

const createDefaultViewState = () => ({
  view: "grid",
  filters: { category: "", status: "undecided", minPercent: 0 },
  screenKeys: [],
  capacity: 0,
  gridZoom: 0,
  ticks: {}, // item key -> tick that the user set and has not committed
  lastToggledKey: null,
  selectedKey: null,
  returnsToGrid: false, // the image view was opened from a tile
  staysInImage: false, // the selected item was picked within its image
  showsWholeImage: false,
});

function listFileNames(decisions) {
  const names = [...new Set(decisions.map((decision) => decision.file_name))];
  return names.slice(0, MAX_NAMED_FILES).join(", ") + (names.length > MAX_NAMED_FILES ? ", …" : "");
}

class Review {
  #stateKey = `mmpu/view/${AUDIT.id}`;
  #store;
  #history = new UndoHistory(AUDIT.id);
  #gridView;
  #imageView;
  #externalKeys = [];
  #hasUnsavedChanges = false;
  #hasWarnedOfStorage = false;
  displayTimer = new DisplayTimer();
  queue;
  state;

  constructor() {
    this.#store = new DecisionStore(AUDIT.id, (key) => this.#handleExternalChange(key));
    this.queue = new ReviewQueue(AUDIT, this.#store);
    const stored = readStorage("localStorage", this.#stateKey);
    const isSameAudit = stored?.revision === AUDIT.revision;
    this.state = isSameAudit ? stored.state : createDefaultViewState();
    this.#gridView = new GridView(this);
    this.#imageView = new ImageView(this);
    this.#renderStaticContent();
    this.#bindInput();
    this.render();
    if (!isSameAudit) this.run(() => this.#reportEarlierDecisions());
  }

  /** Run `action`, which may be asynchronous, and render the result. */
  async run(action) {
    const result = action();
    if (result instanceof Promise) await result;
    this.render();
  }

  announce(text) {
    getElement("status-line").textContent = text;
  }

  render() {
    const { view, filters } = this.state;
    for (const element of document.querySelectorAll("footer [data-view]"))
      element.hidden = element.dataset.view !== view;
    getElement("grid").hidden = view !== "grid";
    getElement("image-view").hidden = view !== "image";
    getButtons("showGrid")[0].ariaPressed = view === "grid";
    getButtons("showImage")[0].ariaPressed = view === "image";
    for (const direction of ["undo", "redo"])
      for (const button of getButtons(direction)) button.disabled = !this.#history.hasStep(direction);
    getElement("class-filter").value = filters.category;
    getElement("status-filter").value = filters.status;
    getElement("score-filter").value = filters.minPercent;
    getElement("score-output").value = `${filters.minPercent}%`;
    renderProgress(
      computeProgress(this.queue.items.filter((item) => !filters.category || item.box.category === filters.category)),
    );

    const hasContent = (view === "grid" ? this.#gridView : this.#imageView).render();
    const isDone = filters.status === "undecided" && !this.queue.items.some((item) => item.status === "undecided");
    getElement("empty-state").hidden = hasContent;
    getElement("empty-title").textContent = isDone ? "Done" : "Nothing to show";
    getElement("empty-text").textContent = isDone
      ? "No undecided candidate is left."
      : "No candidate matches the filters.";
    writeStorage("localStorage", this.#stateKey, { revision: AUDIT.revision, state: this.state });
    if (!this.#store.isPersistent && !this.#hasWarnedOfStorage) {
      this.#hasWarnedOfStorage = true;
      showMessage("The browser is not storing your decisions", [
        "Its storage is blocked or full. Save your decisions before you close or reload this page.",
      ]);
    }
  }

  openItem(item, returnsToGrid) {
    Object.assign(this.state, { view: "image", selectedKey: item?.key ?? null, returnsToGrid, staysInImage: false });
    this.#imageView.resetViewport();
  }

  showGrid() {
    if (this.state.view === "image" && !this.state.returnsToGrid) this.state.screenKeys = [];
    this.state.view = "grid";
  }

  /** Store `decisions` and remove those for `clearedKeys`, as one undo step. */
  commit(description, decisions, clearedKeys = []) {
    const changes = [
      ...clearedKeys.map((key) => [key, null]),
      ...decisions.map((decision) => [getBoxKey(decision), decision]),
    ]
      .map(([key, after]) => ({ key, before: this.#store.get(key), after }))
      .filter(({ before, after }) => !isSameDecision(before, after));
    if (!changes.length) return;
    const { ticks, screenKeys } = this.state;
    const screenTicks = Object.fromEntries(screenKeys.filter((key) => key in ticks).map((key) => [key, ticks[key]]));
    this.#history.pushStep({ description, changes, viewState: structuredClone({ ...this.state, ticks: screenTicks }) });
    this.#writeDecisions(changes.map(({ key, after }) => [key, after]));
    const reversalCount = changes.filter(
      ({ before, after }) => before && after && before.decision !== after.decision,
    ).length;
    const suffix = reversalCount ? `, which reverses ${formatQuantity(reversalCount, "decision")}` : "";
    this.announce(`${description[0].toUpperCase()}${description.slice(1)}${suffix}.`);
  }

  /** Accept `item`, with the `bbox` or `category` in `overrides`. Resolves to false if the user cancels. */
  acceptItem(item, overrides = {}) {
    const decision = createDecision(item, "accept", overrides);
    const description = overrides.bbox
      ? `accepted ${decision.category} with new edges`
      : `accepted ${overrides.category ? "as " : ""}${decision.category}`;
    return this.commitAccept(description, item.image, decision);
  }

  /** Commit an accepted box. If its object already has a box, ask first. Resolves to false if the user cancels. */
  async commitAccept(description, image, decision) {
    if (wasApplied(decision, image)) {
      await showMessage("This box was applied before", [
        "It is never added twice, even if its label was edited or deleted since. Move an edge to add a different box.",
      ]);
      return false;
    }
    const { labels, items } = this.queue.findConflicts(image, decision, this.queue.getItem(getBoxKey(decision)));
    const otherBoxes = [...labels, ...items.map((item) => item.box)];
    if (!otherBoxes.length) {
      this.commit(description, [decision]);
      return true;
    }
    const overlap = `IoU ${computeIou(decision.bbox, otherBoxes[0].bbox).toFixed(2)}`;
    const choice = await showMessage(
      "This object already has a box",
      [`It overlaps ${labels.length ? "the label" : "the accepted box"} “${otherBoxes[0].category}” at ${overlap}.`],
      {
        cancel: "Cancel",
        ...(!labels.length && { replace: "Replace the other box" }),
        ...(!otherBoxes.some((box) => isIdenticalBox(box, decision)) && { keep: "Keep both: separate objects" }),
      },
    );
    if (choice === "replace")
      this.commit(`${description} and rejected the other box`, [
        decision,
        ...items.map((item) => createDecision(item, "reject")),
      ]);
    if (choice === "keep") this.commit(`${description} as a separate object`, [{ ...decision, distinct: true }]);
    return choice === "replace" || choice === "keep";
  }

  async chooseClass(item) {
    const category = await promptForClass(getClassGuesses(item), item.box.category);
    if (category) await this.acceptItem(item, { category });
  }

  #writeDecisions(entries) {
    for (const [key, decision] of entries) {
      this.#store.set(key, decision);
      delete this.state.ticks[key];
    }
    this.queue.refresh(entries.map(([key]) => key));
    this.#hasUnsavedChanges = true;
  }

  /** `direction` is "undo" or "redo". A decision that another tab has changed since the step is left as it is. */
  #replayStep(direction) {
    if (!this.#history.hasStep(direction)) return;
    const { description, changes, viewState } = this.#history.popStep(direction);
    const [source, target] = direction === "undo" ? ["after", "before"] : ["before", "after"];
    const validChanges = changes.filter((change) => isSameDecision(this.#store.get(change.key), change[source]));
    this.#writeDecisions(validChanges.map((change) => [change.key, change[target]]));
    const ticks = direction === "undo" ? { ...this.state.ticks, ...viewState.ticks } : this.state.ticks;
    this.state = structuredClone({ ...viewState, ticks });
    if (!this.#imageView.selectedItem) this.#imageView.resetViewport();
    const skippedCount = changes.length - validChanges.length;
    this.announce(
      `${direction === "undo" ? "Undone" : "Redone"}: ${description}.${skippedCount ? ` Kept ${skippedCount} that another tab changed.` : ""}`,
    );
  }

  #handleExternalChange(key) {
    if (this.#externalKeys.push(key) > 1) return;
    setTimeout(
      () =>
        this.run(() => {
          for (const changedKey of this.#externalKeys) delete this.state.ticks[changedKey];
          this.queue.refresh(this.#externalKeys);
          // Move off the decided items, so that the next key press does not reverse the other tab's decision.
          if (this.#externalKeys.includes(this.state.selectedKey)) this.state.selectedKey = null;
          this.announce(`Another tab changed ${formatQuantity(this.#externalKeys.length, "decision")}.`);
          this.#externalKeys = [];
        }),
      50,
    );
  }

  #setFilters(filters) {
    Object.assign(this.state, {
      filters,
      screenKeys: [],
      selectedKey: null,
      returnsToGrid: false,
      staysInImage: false,
    });
  }

  async #reportEarlierDecisions() {
    const appliedCount = this.queue.items.filter((item) => item.status === "applied").length;
    const earlierItems = this.queue.items.filter((item) => item.origin === "earlier" && item.status === "accepted");
    const unknownDecisions = this.#store.getAll().filter((decision) => !this.queue.canDisplay(decision));
    if (!appliedCount && !earlierItems.length && !unknownDecisions.length) return;
    const choice = await showMessage(
      "Decisions from an earlier audit",
      [
        appliedCount && `Accepted and already applied or labelled, so not saved again: ${formatCount(appliedCount)}.`,
        earlierItems.length &&
          `Accepted but not in the labels yet: ${formatCount(earlierItems.length)}. They are saved with your new decisions unless you withdraw them.`,
        unknownDecisions.length &&
          `On images or classes that the data no longer has, so not saved: ${formatCount(unknownDecisions.length)} (${listFileNames(unknownDecisions)}).`,
      ],
      earlierItems.length ? { keep: "Keep them", show: "Show them", withdraw: "Withdraw them" } : undefined,
    );
    if (choice === "show") this.#setFilters({ category: "", status: "earlier", minPercent: 0 });
    if (choice === "withdraw") {
      this.commit(
        `withdrew ${formatQuantity(earlierItems.length, "earlier decision")}`,
        [],
        earlierItems.map((item) => item.key),
      );
      this.#setFilters(this.state.filters);
    }
  }

  #saveFile() {
    const decisions = this.queue.getDecisionsToSave();
    if (!decisions.length) return showMessage("Nothing to save", ["Accept or reject a candidate first."]);
    const fileName = downloadDecisions(decisions);
    this.#hasUnsavedChanges = false;
    const acceptedCount = decisions.filter(({ decision }) => decision === "accept").length;
    return showMessage(
      `Saved ${formatCount(acceptedCount)} accepted and ${formatCount(decisions.length - acceptedCount)} rejected`,
      [
        "The file is with your browser's downloads. To add the accepted boxes to a copy of your data, run:",
        createElement("code", {}, `mmpu apply DATA ${fileName} --out DIR`),
      ],
    );
  }

  /** Add a file's decisions. One that differs from the page's replaces it only on request. */
  async #loadFile(file) {
    let decisions;
    try {
      decisions = parseDecisionsFile(await file.text());
    } catch (error) {
      return showMessage(`Cannot load ${file.name}`, [error.message]);
    }
    const {
      unknown = [],
      added = [],
      same = [],
      conflicting = [],
    } = Object.groupBy(decisions, (decision) => {
      if (!this.queue.canDisplay(decision)) return "unknown";
      const currentDecision = this.#store.get(getBoxKey(decision));
      if (!currentDecision) return "added";
      return isSameDecision(currentDecision, decision) ? "same" : "conflicting";
    });
    const choice = await showMessage(
      `Load ${file.name}`,
      [
        `New decisions: ${formatCount(added.length)}. Already on this page: ${formatCount(same.length)}.`,
        conflicting.length &&
          `Different from your decisions on this page: ${formatCount(conflicting.length)} (${listFileNames(conflicting)}).`,
        unknown.length &&
          `Skipped, because this page lacks their image or class: ${formatCount(unknown.length)} (${listFileNames(unknown)}).`,
      ],
      conflicting.length
        ? { add: "Load, and keep the page's", replace: "Load, and use the file's", cancel: "Cancel" }
        : { add: "Load", cancel: "Cancel" },
    );
    if (choice !== "add" && choice !== "replace") return;
    const loaded = choice === "replace" ? [...added, ...conflicting] : added;
    this.commit(`loaded ${formatQuantity(loaded.length, "decision")}`, loaded);
    this.#setFilters(this.state.filters);
  }

  #renderStaticContent() {
    getElement("title").textContent = AUDIT.title;
    document.title += `: ${AUDIT.title}`;
    getElement("class-filter").append(...AUDIT.classes.map((category) => new Option(category, category)));
    for (const [index, cells] of AUDIT.rates.entries())
      getElement("rates")
        .insertRow()
        .append(...cells.map((cell) => createElement(index ? "td" : "th", {}, cell)));
    getElement("rates-caption").textContent = AUDIT.rates_caption;
    this.announce("Untick the wrong crops, then accept the screen.");
  }

  #bindInput() {
    const [grid, image] = [this.#gridView, this.#imageView];
    const sharedActions = {
      undo: () => this.#replayStep("undo"),
      redo: () => this.#replayStep("redo"),
      saveFile: () => this.#saveFile(),
      loadFile: () => getElement("file-input").click(),
      showHelp: () => openDialog(getElement("help-dialog")),
    };
    const actionsByView = {
      grid: {
        ...sharedActions,
        showImage: () => this.openItem(grid.getFocusedItem() ?? grid.getFirstItem(), false),
        openFocused: () => this.openItem(grid.getFocusedItem() ?? grid.getFirstItem(), true),
        chooseClass: () =>
          this.displayTimer.hasElapsed && grid.getFocusedItem() && this.chooseClass(grid.getFocusedItem()),
        commitScreen: () => grid.commitScreen(),
        invertTicks: () => grid.invertTicks(),
        goBackward: () => grid.goBackward(),
        goForward: () => grid.goForward(),
        zoomIn: () => grid.changeZoom(1),
        zoomOut: () => grid.changeZoom(-1),
        moveLeft: () => grid.moveFocus(-1, 0),
        moveRight: () => grid.moveFocus(1, 0),
        moveUp: () => grid.moveFocus(0, -1),
        moveDown: () => grid.moveFocus(0, 1),
      },
      image: {
        ...sharedActions,
        showGrid: () => this.showGrid(),
        goUp: () => image.goUp(),
        acceptSelected: () => image.acceptSelected(),
        rejectSelected: () => image.rejectSelected(),
        clearSelected: () => image.clearSelected(),
        chooseClass: () => image.chooseClass(),
        acceptFirstGuess: () => image.acceptAlternative(0),
        acceptSecondGuess: () => image.acceptAlternative(1),
        acceptThirdGuess: () => image.acceptAlternative(2),
        toggleWholeImage: () => image.toggleWholeImage(),
        toggleBoxes: () => image.toggleBoxes(),
        toggleDrawing: () => image.toggleDrawing(),
        goBackward: () => image.moveInQueue(-1),
        goForward: () => image.moveInQueue(1),
        zoomIn: () => image.changeZoom(1),
        zoomOut: () => image.changeZoom(-1),
        moveLeft: () => image.moveInQueue(-1),
        moveRight: () => image.moveInQueue(1),
        moveUp: () => image.moveInImage(-1),
        moveDown: () => image.moveInImage(1),
      },
    };
    bindActions(
      (name) => this.run(() => actionsByView[this.state.view][name]?.()),
      () => this.state.view,
    );
    bindFilters(() =>
      this.run(() =>
        this.#setFilters({
          category: getElement("class-filter").value,
          status: getElement("status-filter").value,
          minPercent: getElement("score-filter").valueAsNumber,
        }),
      ),
    );
    getElement("file-input").onchange = ({ target }) => {
      const [file] = target.files;
      target.value = "";
      if (file) this.run(() => this.#loadFile(file));
    };
    // A dialog covers the content, so the display time starts again when it closes.
    for (const dialog of document.querySelectorAll("dialog")) {
      dialog.addEventListener("close", () => this.run(() => this.displayTimer.update("", false)));
    }
    addEventListener(
      "beforeunload",
      (event) => !this.#store.isPersistent && this.#hasUnsavedChanges && event.preventDefault(),
    );
  }
}

const review = new Review();
