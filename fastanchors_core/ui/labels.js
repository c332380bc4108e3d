// Streamlit gives screen readers a label's Markdown source. This takes out what text.literal put in.
const spoken = new WeakMap();
new MutationObserver(() => {
  for (const element of document.querySelectorAll('[aria-label*="\\\\"], [aria-label*="\u2060"]')) {
    const label = element.getAttribute("aria-label");
    if (spoken.get(element) === label) continue;
    spoken.set(element, label.replace(/\\([!-\/:-@[-`{-~])|\u2060/g, "$1"));
    element.setAttribute("aria-label", spoken.get(element));
  }
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ["aria-label"] });
