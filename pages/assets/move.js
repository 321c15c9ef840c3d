// Opens another page of the app, once for each move, in the way that the browser's Forward button would.

const made = new Set();

export default function () {
  return {
    update({ path, move }) {
      if (made.has(move)) return;
      made.add(move);
      history.pushState({}, "", new URL(path + location.search, document.baseURI));
      dispatchEvent(new PopStateEvent("popstate"));
    },
  };
}
