// @ts-check
// The Copy buttons.
"use strict";

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.matches(".copy button")) return;
  const text = /** @type {Element} */ (target.previousElementSibling);
  for (const button of document.querySelectorAll(".copy button")) button.textContent = "Copy";
  getSelection()?.selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    target.textContent = "Copied";
  } catch {
    // Over plain HTTP a page gets no clipboard, but the keyboard can copy the selection.
    target.textContent = "Selected";
  }
});
