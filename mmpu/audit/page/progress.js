// The recent accept rate, the expected number of right candidates that remain, and the suggestion to stop.
"use strict";

const RECENT_DECISION_COUNT = 100;
const MIN_DECISIONS_TO_STOP = 40;
const LOOKAHEAD_COUNT = 100;
// Stopping is suggested when both the recent and the predicted accept rate are below these.
const MAX_RECENT_RATE_TO_STOP = 0.2;
const MAX_PREDICTED_RATE_TO_STOP = 0.1;
// Added to the observed and the predicted accept count, so that a few decisions change the scores little.
const SMOOTHING_COUNT = 2;

const computeSum = (values) => values.reduce((total, value) => total + value, 0);

const countAccepted = (items) => items.filter((item) => item.status === "accepted").length;

/** Return the ratio of observed to predicted accepts among `decidedItems`, smoothed towards `priorScale`. */
function computeScoreScale(decidedItems, priorScale) {
  const predictedCount = computeSum(decidedItems.map((item) => item.proposal.score));
  return (countAccepted(decidedItems) + SMOOTHING_COUNT * priorScale) / (predictedCount + SMOOTHING_COUNT);
}

/** Return the progress statistics of `items`. */
function computeProgress(items) {
  const { accepted = [], rejected = [], undecided = [] } = Object.groupBy(items, (item) => item.status);
  const latestFirst = [...accepted, ...rejected]
    .filter((item) => item.origin === "audit")
    .sort(
      (first, second) =>
        (second.decision.decided_at ?? 0) - (first.decision.decided_at ?? 0) ||
        first.proposal.score - second.proposal.score,
    );
  const recent = latestFirst.slice(0, RECENT_DECISION_COUNT);
  const recentAcceptCount = countAccepted(recent);
  // One scale per class, because the queue is grouped by class: a run of a weak class says little about the others.
  // A class with few decisions is never assumed to be worse than its scores, so it cannot cause an early stop.
  const priorScale = Math.max(1, computeScoreScale(latestFirst, 1));
  const scaleByClass = new Map();
  for (const [category, classItems] of Map.groupBy(latestFirst, (item) => item.proposal.category)) {
    scaleByClass.set(category, computeScoreScale(classItems.slice(0, RECENT_DECISION_COUNT), priorScale));
  }
  const probabilities = Float64Array.from(undecided, ({ proposal }) =>
    Math.min(1, proposal.score * (scaleByClass.get(proposal.category) ?? priorScale)),
  ).sort();
  const lookahead = probabilities.slice(-LOOKAHEAD_COUNT);
  const lookaheadExpectedCount = computeSum(lookahead);
  return {
    acceptedCount: accepted.length,
    rejectedCount: rejected.length,
    undecidedCount: undecided.length,
    recentCount: recent.length,
    recentAcceptCount,
    expectedCount: Math.round(computeSum(probabilities)),
    lookaheadCount: lookahead.length,
    lookaheadExpectedCount: Math.round(lookaheadExpectedCount),
    shouldStop:
      recent.length >= MIN_DECISIONS_TO_STOP &&
      recentAcceptCount < MAX_RECENT_RATE_TO_STOP * recent.length &&
      lookaheadExpectedCount < MAX_PREDICTED_RATE_TO_STOP * lookahead.length,
  };
}

function renderProgress(progress) {
  const { acceptedCount, undecidedCount, recentCount, expectedCount, shouldStop } = progress;
  const forecast = `about ${progress.lookaheadExpectedCount} of the best ${progress.lookaheadCount} left should be right.`;
  let advice = `${shouldStop ? "You can stop: only" : "Continue:"} ${forecast}`;
  if (!recentCount) advice = "The score estimates the probability that a box is a missing label.";
  if (!undecidedCount) advice = "No undecided candidate is left.";
  const textById = {
    "accepted-count": formatCount(acceptedCount),
    "rejected-count": formatCount(progress.rejectedCount),
    "undecided-count": formatCount(undecidedCount),
    "accept-rate": recentCount ? `${Math.round((100 * progress.recentAcceptCount) / recentCount)}%` : "–",
    "accept-rate-label": recentCount ? `of last ${recentCount} accepted` : "accept rate",
    "expected-count": `≈ ${formatCount(expectedCount)}`,
    advice: advice,
  };
  for (const [id, text] of Object.entries(textById)) getElement(id).textContent = text;
  getElement("advice").classList.toggle("stop", shouldStop);
  getElement("progress-bar").value = acceptedCount / (acceptedCount + expectedCount || 1);
}
