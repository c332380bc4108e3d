// One entry of the history per page, so that Back finds the view as it was left. Streamlit would add
// one for each key that it restores, and one for the old page with the next page's query.
let atLastClick = null;
addEventListener("click", () => (atLastClick = new URL(location.href)), { capture: true });
history.pushState = (state, title, address) => {
  const isNewPage = new URL(address, location.href).pathname !== location.pathname;
  if (!isNewPage) return history.replaceState(state, title, address);
  if (atLastClick?.pathname === location.pathname) history.replaceState(state, title, atLastClick);
  History.prototype.pushState.call(history, state, title, address);
};
