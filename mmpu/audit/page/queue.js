// The review queue. An item is a candidate of this audit, a drawn box, or a box decided in an earlier audit.
//
// item.proposal  {file_name, bbox, category, score} before any correction
// item.decision  the stored decision, or null
// item.box       the decision if there is one, else the proposal
// item.origin    "audit", "drawn" or "earlier"
// item.status    "undecided", "accepted" or "rejected";
//                "duplicate": undecided, but its object has a label or a decision;
//                "applied": accepted, but the labels already contain it, so it is not saved
"use strict";

// The queue is sorted by score band, then class, then score. A band ends at either of these limits.
const MAX_BAND_LENGTH = 480;
const MAX_BAND_SCORE_RANGE = 0.2;
// A rejected box may only have been too loose, so a later audit's candidate must be this close to repeat it.
const REPEATED_REJECTION_IOU = 0.8;

function sortByBandAndClass(items) {
  const bands = [];
  for (const item of items.toSorted((first, second) => second.proposal.score - first.proposal.score)) {
    const band = bands.at(-1);
    const isInBand =
      band?.length < MAX_BAND_LENGTH && band[0].proposal.score - item.proposal.score <= MAX_BAND_SCORE_RANGE;
    if (isInBand) band.push(item);
    else bands.push([item]);
  }
  return bands.flatMap((band) => [...Map.groupBy(band, (item) => item.proposal.category).values()].flat());
}

function isInLabels(box, image) {
  return wasApplied(box, image) || image.labels.some((label) => isSameObject(box, label));
}

function matchesFilters(item, { category, status, minPercent }) {
  return (
    (!category || item.box.category === category) &&
    (item.box.score === null || getScorePercent(item.box.score) >= minPercent) &&
    (status === "all" || status === item.status || status === item.origin)
  );
}

class ReviewQueue {
  #store;
  #itemsByKey = new Map();
  #imagesByFile = new Map();
  #classes;
  items;

  constructor(audit, store) {
    this.#store = store;
    this.#classes = new Set(audit.classes);
    for (const image of audit.images) {
      const labels = image.labels.map(([classIndex, isIgnored, ...bbox]) => ({
        category: audit.classes[classIndex],
        isIgnored,
        bbox,
      }));
      this.#imagesByFile.set(image.file_name, { ...image, labels, items: [] });
    }
    const candidates = audit.candidates.map(([imageIndex, classIndex, score, bbox, alternatives]) => {
      const proposal = {
        file_name: audit.images[imageIndex].file_name,
        bbox,
        category: audit.classes[classIndex],
        score,
      };
      return this.#addItem(
        proposal,
        "audit",
        alternatives.map((index) => audit.classes[index]),
      );
    });
    this.items = sortByBandAndClass(candidates.filter(Boolean));
    this.refresh(store.getAll().map(getBoxKey));
    for (const image of this.#imagesByFile.values()) this.#updateStatuses(image);
  }

  getItem(key) {
    return this.#itemsByKey.get(key);
  }

  /** Return whether the page has the image and the class of `decision`. Other decisions are never saved. */
  canDisplay(decision) {
    return this.#imagesByFile.has(decision.file_name) && this.#classes.has(decision.category);
  }

  getDecisionsToSave() {
    return this.items.filter((item) => item.decision && item.status !== "applied").map((item) => item.decision);
  }

  /** Return the labels and the other accepted items that are on the same object as `box`, a version of `item`. */
  findConflicts(image, box, item) {
    return {
      labels: image.labels.filter((label) => isSameObject(box, label)),
      items: image.items.filter(
        (other) => other !== item && other.status === "accepted" && isSameObject(box, other.box),
      ),
    };
  }

  /** Update the items after the stored decisions for `keys` have changed. */
  refresh(keys) {
    const changedImages = new Set();
    const removedItems = new Set();
    for (const key of keys) {
      const storedDecision = this.#store.get(key);
      const decision = storedDecision && this.canDisplay(storedDecision) ? storedDecision : null;
      let item = this.getItem(key);
      if (!item && decision) {
        const { bbox, category } = decision.original ?? decision;
        item = this.#addItem(
          { file_name: decision.file_name, bbox, category, score: decision.score },
          decision.drawn ? "drawn" : "earlier",
          [],
        );
        this.items.push(item);
      }
      if (!item) continue;
      Object.assign(item, { decision, box: decision ?? item.proposal });
      if (!decision && item.origin !== "audit") {
        this.#itemsByKey.delete(key);
        removedItems.add(item);
      }
      changedImages.add(item.image);
    }
    if (removedItems.size) this.items = this.items.filter((item) => !removedItems.has(item));
    for (const image of changedImages) {
      image.items = image.items.filter((item) => !removedItems.has(item));
      this.#updateStatuses(image);
    }
  }

  /** Add an item and return it. Returns null if an item has the same key. */
  #addItem(proposal, origin, alternatives) {
    const key = getBoxKey(proposal);
    if (this.#itemsByKey.has(key)) return null;
    const image = this.#imagesByFile.get(proposal.file_name);
    const item = { key, image, proposal, origin, alternatives, decision: null, box: proposal, status: "undecided" };
    item.isProposalInLabels = isInLabels(proposal, image);
    this.#itemsByKey.set(key, item);
    image.items.push(item);
    return item;
  }

  #updateStatuses(image) {
    const decidedItems = image.items.filter((item) => item.decision);
    for (const item of decidedItems) {
      if (item.decision.decision === "reject") item.status = "rejected";
      else item.status = isInLabels(item.decision, image) ? "applied" : "accepted";
    }
    const accepted = decidedItems.filter((item) => item.status === "accepted");
    const rejectedEarlier = decidedItems.filter((item) => item.status === "rejected" && item.origin === "earlier");
    for (const item of image.items.filter(({ decision }) => !decision)) {
      const { bbox, category } = item.proposal;
      const isDuplicate =
        item.isProposalInLabels ||
        // A later audit proposes the uncorrected box again, so an earlier item's proposal counts too.
        accepted.some(
          (other) =>
            isSameObject(item.proposal, other.box) ||
            (other.origin === "earlier" && isSameObject(item.proposal, other.proposal)),
        ) ||
        rejectedEarlier.some(
          ({ box }) => box.category === category && computeIou(box.bbox, bbox) >= REPEATED_REJECTION_IOU,
        );
      item.status = isDuplicate ? "duplicate" : "undecided";
    }
  }
}

/** Return a new decision on `item`. `overrides` may set `bbox`, `category` and `distinct`. */
function createDecision(item, decision, overrides = {}) {
  const { original, ...entry } = { ...item.box, ...overrides, decision, decided_at: Date.now() };
  if (getBoxKey(entry) === item.key) return entry;
  return { ...entry, original: { category: item.proposal.category, bbox: item.proposal.bbox } };
}
