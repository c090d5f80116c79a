// Keyboard and button input, and the guards against deciding a box that the user has not seen.
"use strict";

const MIN_DISPLAY_MILLISECONDS = 300;
const DECIDING_ACTIONS = ["commitScreen", "acceptSelected", "rejectSelected"];
const REPEATABLE_ACTIONS = ["moveLeft", "moveRight", "moveUp", "moveDown", "zoomIn", "zoomOut"];

const SHARED_SHORTCUTS = {
  u: "undo",
  "shift+u": "redo",
  "ctrl+z": "undo",
  "ctrl+shift+z": "redo",
  "ctrl+y": "redo",
  s: "saveFile",
  "ctrl+s": "saveFile",
  c: "chooseClass",
  "?": "showHelp",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  PageUp: "goBackward",
  PageDown: "goForward",
  ArrowLeft: "moveLeft",
  ArrowRight: "moveRight",
  ArrowUp: "moveUp",
  ArrowDown: "moveDown",
};
const SHORTCUTS_BY_VIEW = {
  grid: { ...SHARED_SHORTCUTS, Enter: "commitScreen", i: "invertTicks", e: "openFocused", g: "showImage" },
  image: {
    ...SHARED_SHORTCUTS,
    a: "acceptSelected",
    r: "rejectSelected",
    Delete: "clearSelected",
    Backspace: "clearSelected",
    z: "toggleWholeImage",
    h: "toggleBoxes",
    n: "toggleDrawing",
    g: "showGrid",
    Escape: "goUp",
    1: "acceptFirstGuess",
    2: "acceptSecondGuess",
    3: "acceptThirdGuess",
  },
};

/** Tracks whether the current content has been displayed for MIN_DISPLAY_MILLISECONDS. */
class DisplayTimer {
  #contentId = null;
  #timeoutId;
  hasElapsed = false;

  update(contentId, isLoaded) {
    const displayedId = isLoaded ? contentId : null;
    if (displayedId !== null && displayedId === this.#contentId) return;
    this.#contentId = displayedId;
    clearTimeout(this.#timeoutId);
    this.#setElapsed(false);
    if (isLoaded) this.#timeoutId = setTimeout(() => this.#setElapsed(true), MIN_DISPLAY_MILLISECONDS);
  }

  #setElapsed(hasElapsed) {
    this.hasElapsed = hasElapsed;
    for (const action of DECIDING_ACTIONS) getButtons(action)[0].ariaDisabled = !hasElapsed;
  }
}

/** Return the shortcut name of a key event. A key that types no ASCII character is named by its US layout position. */
function getShortcutName(event) {
  const [, letter, digit] = /^Key(.)$|^Digit(.)$/.exec(event.code) ?? [];
  const isAscii = /^[ -~]$/.test(event.key);
  const key = isAscii ? event.key.toLowerCase() : ((letter ?? digit)?.toLowerCase() ?? event.key);
  const shiftPrefix = event.shiftKey && /^[a-z]$/.test(key) ? "shift+" : "";
  return `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${shiftPrefix}${key}`;
}

const focusWorkspace = () => getElement("workspace").focus();

/** Call `runAction(name)` for buttons with data-action, and for the shortcuts of the view `getView()`. */
function bindActions(runAction, getView) {
  addEventListener("click", (event) => {
    const button = event.target.closest("button");
    const action = button?.dataset.action;
    // After a pointer click, Enter must not activate the button again.
    if (event.detail > 0 && button && !button.closest("dialog, .tile")) focusWorkspace();
    if (action && !(event.detail > 1 && DECIDING_ACTIONS.includes(action))) runAction(action);
  });
  addEventListener("keydown", (event) => {
    const isActivationKey = event.key === "Enter" || event.key === " ";
    if (event.repeat && isActivationKey && event.target.matches("button")) return event.preventDefault();
    // A handler may just have closed its dialog or moved the focus, in which case it has prevented the default.
    if (event.defaultPrevented || event.altKey || document.querySelector("dialog[open]")) return;
    const name = getShortcutName(event);
    if (getElement("filters").contains(event.target) && name !== "ctrl+s") return;
    if (isActivationKey && event.target.matches("button:not(.tile *)")) return;
    const action = SHORTCUTS_BY_VIEW[getView()][name];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || REPEATABLE_ACTIONS.includes(action)) runAction(action);
  });
}

/** Call `onChange()` when a filter changes. A filter keeps the focus, and all keys, only while it is used by keyboard. */
function bindFilters(onChange) {
  const form = getElement("filters");
  let isPointerInput = false;
  form.onpointerdown = () => (isPointerInput = true);
  form.onkeydown = (event) => {
    isPointerInput = false;
    const isSidewaysInSelect = event.target.matches("select") && ["ArrowLeft", "ArrowRight"].includes(event.key);
    if (!isSidewaysInSelect && event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    focusWorkspace();
  };
  form.oninput = onChange;
  form.onchange = () => isPointerInput && focusWorkspace();
}
