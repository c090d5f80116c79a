// The user's decisions, mirrored in localStorage. A decision is an immutable entry of the decisions file
// (docs/review.md). It belongs to exactly one proposed box, and never transfers to a similar box of another audit.
"use strict";

/** Return the identity of a candidate or decision: its image, and its class and bbox before any correction. */
function getBoxKey(box) {
  const { category, bbox } = box.original ?? box;
  return JSON.stringify([box.file_name, category, bbox]);
}

/** Return whether two decisions on one box have the same effect on the labels. Either may be null. */
function isSameDecision(first, second) {
  const serialize = (entry) => entry && JSON.stringify([entry.decision, entry.category, entry.bbox, !entry.distinct]);
  return serialize(first) === serialize(second);
}

class DecisionStore {
  #decisions = new Map();
  #prefix;
  /** False once localStorage has been blocked or full. */
  isPersistent = true;

  /** `onExternalChange(key)` is called when another tab changes a decision. */
  constructor(auditId, onExternalChange) {
    // One item per decision keeps a write fast, and two tabs do not overwrite each other's decisions.
    this.#prefix = `mmpu/1/${auditId}/`;
    try {
      for (const storageKey of Object.keys(localStorage)) this.#readItem(storageKey);
    } catch {
      this.isPersistent = false;
    }
    addEventListener("storage", (event) => {
      const key = this.#readItem(event.key);
      if (key) onExternalChange(key);
    });
  }

  get(key) {
    return this.#decisions.get(key) ?? null;
  }

  getAll() {
    return [...this.#decisions.values()];
  }

  /** Set the decision for `key`, or remove it if `decision` is null. */
  set(key, decision) {
    let storedValue = null;
    if (decision) {
      this.#decisions.set(key, decision);
      // Fields that the key contains are omitted, because the quota is about 5 million characters.
      const { file_name, category, bbox, original, ...otherFields } = decision;
      storedValue = original ? { ...otherFields, correction: { category, bbox } } : otherFields;
    } else {
      this.#decisions.delete(key);
    }
    if (!writeStorage("localStorage", this.#prefix + key, storedValue)) this.isPersistent = false;
  }

  #readItem(storageKey) {
    if (!storageKey?.startsWith(this.#prefix)) return null;
    const key = storageKey.slice(this.#prefix.length);
    const storedValue = readStorage("localStorage", storageKey);
    if (storedValue) {
      const [file_name, category, bbox] = JSON.parse(key);
      const { correction, ...otherFields } = storedValue;
      const correctedFields = correction && { ...correction, original: { category, bbox } };
      this.#decisions.set(key, { file_name, bbox, category, ...otherFields, ...correctedFields });
    } else {
      this.#decisions.delete(key);
    }
    return key;
  }
}
