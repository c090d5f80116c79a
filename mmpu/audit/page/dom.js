// DOM, formatting and Web Storage helpers. Names from the data set reach the DOM as text nodes only.
"use strict";

const getElement = (id) => document.getElementById(id);
const getButtons = (action) => document.querySelectorAll(`[data-action="${action}"]`);
const formatCount = (count) => count.toLocaleString("en");
const formatQuantity = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function createElement(tag, properties = {}, ...children) {
  const { dataset, ...otherProperties } = properties;
  const element = Object.assign(document.createElement(tag), otherProperties);
  Object.assign(element.dataset, dataset);
  element.append(...children);
  return element;
}

/** Return the integer percentage, at most 99, that is both displayed and compared by the score filter. */
function getScorePercent(score) {
  return Math.min(99, Math.floor(score * 100 + 1e-6));
}

function formatScore(score) {
  return score === null ? "" : `${getScorePercent(score) || "<1"}%`;
}

/** Return the parsed item, or null if it is absent or `storageName` ("localStorage", "sessionStorage") is blocked. */
function readStorage(storageName, key) {
  try {
    return JSON.parse(window[storageName].getItem(key));
  } catch {
    return null;
  }
}

/** Store `value`, or remove the item if it is null. Return false if the storage is blocked or full. */
function writeStorage(storageName, key, value) {
  try {
    if (value === null) window[storageName].removeItem(key);
    else window[storageName].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
