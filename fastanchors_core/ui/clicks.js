// Streamlit lets a chart report drags or clicks, never both. The Learn page's map needs both.
addEventListener(
  "mousedown",
  ({ target }) => {
    const chart = target.closest?.('[class*="st-key-toy-map"] .js-plotly-plot');
    if (chart) chart._fullLayout.clickmode = "event+select";
  },
  { capture: true },
);
