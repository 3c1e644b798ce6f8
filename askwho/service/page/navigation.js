// The page's state lives in its address, as in #people?id=27, so that Back, reloading and bookmarks work.

/** Returns a query string with its "?", without the values that are null, undefined or empty. */
export function queryString(params = {}) {
  const pairs = params instanceof URLSearchParams ? [...params] : Object.entries(params);
  const query = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
  return query && `?${query}`;
}

/** Returns the address of a view with its parameters. */
export const href = (view, params) => `#${view}${queryString(params)}`;

/** Returns the view and the parameters that the address names. */
export function current() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view, params: new URLSearchParams(query.join("?")) };
}

/** Renders the current view again, with fresh data. */
export const refresh = () => void dispatchEvent(new HashChangeEvent("hashchange"));

/** Renders a view, and adds a step to the browser's history. */
export function go(view, params) {
  remember(view, params);
  refresh();
}

/** Adds a step to the history without rendering, for a view that updates itself and keeps the focus. */
export function remember(view, params) {
  if (href(view, params) !== location.hash) history.pushState(null, "", href(view, params));
}

/** Changes the address without rendering and without a step in the history, as suits typing. */
export const replace = (view, params) => history.replaceState(null, "", href(view, params));
