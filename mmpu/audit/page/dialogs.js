// Modal dialogs: messages with choices, and the class chooser.
"use strict";

const MAX_LISTED_CLASSES = 200;

/** Open `dialog` and resolve to the value of the button that closed it, or to "" if it was dismissed. */
function openDialog(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

let pendingMessage = Promise.resolve();

/** Show `paragraphs` (strings or elements; falsy ones are skipped) after any open message. `choices` maps values to labels. */
function showMessage(title, paragraphs, choices = { close: "Close" }) {
  pendingMessage = pendingMessage.then(() => {
    getElement("message-title").textContent = title;
    getElement("message-body").replaceChildren(
      ...paragraphs.filter(Boolean).map((content) => createElement("p", {}, content)),
    );
    getElement("message-choices").replaceChildren(
      ...Object.entries(choices).map(([value, label]) => createElement("button", { value }, label)),
    );
    return openDialog(getElement("message-dialog"));
  });
  return pendingMessage;
}

/** Resolve to the class that the user chooses, or to "". `guesses` are listed first, then `currentCategory`. */
function promptForClass(guesses, currentCategory) {
  const [search, choices] = [getElement("class-search"), getElement("class-choices")];
  const categories = [...new Set([...guesses, currentCategory, ...AUDIT.classes])];
  const renderChoices = () => {
    const query = search.value.trim().toLowerCase();
    const isExact = (category) => category.toLowerCase() === query;
    const matches = categories
      .filter((category) => category.toLowerCase().includes(query))
      .sort((a, b) => isExact(b) - isExact(a));
    choices.replaceChildren(
      ...matches
        .slice(0, MAX_LISTED_CLASSES)
        .map((value) =>
          createElement(
            "button",
            { value },
            createElement("span", {}, value),
            createElement("small", {}, guesses.includes(value) ? "model's guess" : ""),
          ),
        ),
    );
    if (matches.length > MAX_LISTED_CLASSES)
      choices.append(`Search to see ${formatCount(matches.length - MAX_LISTED_CLASSES)} more.`);
  };
  search.value = "";
  search.oninput = renderChoices;
  search.onkeydown = (event) => {
    if (event.isComposing || event.repeat || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") choices.firstChild?.click();
    else choices.firstChild?.focus();
  };
  choices.onkeydown = (event) => {
    if (!["ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    (event.key === "ArrowUp"
      ? (event.target.previousElementSibling ?? search)
      : event.target.nextElementSibling
    )?.focus();
  };
  renderChoices();
  return openDialog(getElement("class-dialog"));
}
