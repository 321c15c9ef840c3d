// Runs the script that a message names. A script exports `(root, click) => ({ update(data), remove() })`.

const RESEND_MS = 60_000; // a click goes with every later one, until the server has heard it
const mounted = new WeakMap();
let lastClick = 0;

// A widget in `parent`, redrawn only when its data or the theme has changed.
export function createPart(parent, { script, key }, click) {
  const root = parent.appendChild(document.createElement("div"));
  root.className = script === "feed" ? "" : "bw";
  root.dataset.part = key;
  const widget = import(`./${script}.js`).then((module) => module.default(root, click));
  let shown;
  return {
    root,
    async update(data) {
      const wanted = getComputedStyle(root).getPropertyValue("--st-text-color") + JSON.stringify(data);
      if (wanted === shown) return;
      shown = wanted;
      (await widget).update(data);
    },
    async remove() {
      root.remove();
      (await widget).remove?.();
    },
  };
}

function start(parent, message) {
  let clicks = [];
  const state = { heard: 0 };
  state.part = createPart(parent, message, (action) => {
    lastClick = Math.max(lastClick + 1, Date.now());
    clicks = [...clicks.filter(([at]) => at > Math.max(state.heard, lastClick - RESEND_MS)), [lastClick, action]];
    state.send("clicks", clicks);
  });
  return state;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const message = JSON.parse(new TextDecoder().decode(data));
  if (!mounted.has(parentElement)) mounted.set(parentElement, start(parentElement, message));
  const state = mounted.get(parentElement);
  state.send = setTriggerValue;
  state.heard = Math.max(state.heard, message.heard);
  state.part.update(message.data);
  // Streamlit also calls this when newer data overtakes a first draw, and then the widget is still wanted.
  return () => parentElement.isConnected || state.part.remove();
}
