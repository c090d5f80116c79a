// The undo and redo stacks. They are kept in sessionStorage, so each tab has its own and they survive a reload.
// A step is {description, viewState, changes}, and a change is {key, before, after}.
"use strict";

const MAX_STORED_CHANGES = 2000;

class UndoHistory {
  #storageKey;
  #stacks;

  constructor(auditId) {
    this.#storageKey = `mmpu/history/${auditId}`;
    this.#stacks = readStorage("sessionStorage", this.#storageKey) ?? { undo: [], redo: [] };
  }

  /** `direction` is "undo" or "redo". */
  hasStep(direction) {
    return this.#stacks[direction].length > 0;
  }

  pushStep(step) {
    this.#stacks.undo.push(step);
    this.#stacks.redo = [];
    this.#persist();
  }

  /** Move the top step of the stack `direction` to the opposite stack, and return it. */
  popStep(direction) {
    const step = this.#stacks[direction].pop();
    this.#stacks[direction === "undo" ? "redo" : "undo"].push(step);
    this.#persist();
    return step;
  }

  #persist() {
    const takeLatest = (steps) => {
      let changeCount = 0;
      // The view state of a step is about as large as 10 changes.
      return steps.slice(
        steps.findLastIndex((step) => (changeCount += step.changes.length + 10) > MAX_STORED_CHANGES) + 1,
      );
    };
    writeStorage("sessionStorage", this.#storageKey, {
      undo: takeLatest(this.#stacks.undo),
      redo: takeLatest(this.#stacks.redo),
    });
  }
}
