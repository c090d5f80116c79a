// Parsing and saving of decisions files. docs/review.md describes the format.
"use strict";

const FORMAT_VERSION = 2;
const READABLE_FORMAT_VERSIONS = [1, 2];

function isValidBox(box) {
  return (
    typeof box?.category === "string" &&
    Array.isArray(box.bbox) &&
    box.bbox.length === 4 &&
    box.bbox.every(Number.isFinite) &&
    box.bbox[2] > 0 &&
    box.bbox[3] > 0
  );
}

function parseDecision(entry, index) {
  const { file_name, bbox, category, score = null, decision, decided_at, original, drawn, distinct } = entry ?? {};
  const isValidByField = {
    file_name: typeof file_name === "string",
    "bbox or category": isValidBox(entry),
    score: score === null || Number.isFinite(score),
    decision: decision === "accept" || decision === "reject",
    decided_at: Number.isSafeInteger(decided_at ?? 0),
    original: !original || isValidBox(original),
  };
  const invalidField = Object.keys(isValidByField).find((field) => !isValidByField[field]);
  if (invalidField) throw new Error(`decisions[${index}] has no valid ${invalidField}.`);
  return {
    file_name,
    bbox,
    category,
    score,
    decision,
    decided_at,
    ...(original && { original: { category: original.category, bbox: original.bbox } }),
    ...(drawn && { drawn: true }),
    ...(distinct && { distinct: true }),
  };
}

/** Return the decisions in a file's `text`. Throws an Error that names the first invalid entry. */
function parseDecisionsFile(text) {
  const content = JSON.parse(text);
  if (!Array.isArray(content?.decisions)) throw new Error('It has no "decisions" list.');
  if (!READABLE_FORMAT_VERSIONS.includes(content.format_version)) {
    const [actual, expected] = [JSON.stringify(content.format_version), READABLE_FORMAT_VERSIONS.join(" or ")];
    throw new Error(`Its format_version is ${actual}; expected ${expected}.`);
  }
  const decisionsByKey = new Map();
  for (const [index, decision] of content.decisions.map(parseDecision).entries()) {
    const key = getBoxKey(decision);
    if (!isSameDecision(decisionsByKey.get(key) ?? decision, decision)) {
      throw new Error(`decisions[${index}] contradicts an earlier entry for the same box.`);
    }
    decisionsByKey.set(key, decision);
  }
  return [...decisionsByKey.values()];
}

let lastSaveTime = 0;

/** Download `decisions` and return the file name. It is unique, so that the browser does not rename the file. */
function downloadDecisions(decisions) {
  lastSaveTime = Math.max(Date.now(), lastSaveTime + 1000);
  const localTime = new Date(lastSaveTime - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  const fileName = `decisions-${localTime.replaceAll(/[-:]/g, "").replace("T", "-")}.json`;
  const lines = decisions.map((decision) => JSON.stringify(decision)).join(",\n");
  const text = `{"format_version": ${FORMAT_VERSION}, "decisions": [\n${lines}\n]}\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  createElement("a", { href, download: fileName }).click();
  return fileName;
}
