// Runs the script that a message names. A script exports `(root, send) => ({ update(data), remove() })`.

const mounted = new WeakMap();

async function start(parent, script, state) {
  const { default: create } = await import(`./${script}.js`);
  const root = parent.appendChild(document.createElement("div"));
  root.className = "bw";
  return create(root, (clicks) => state.send("clicks", clicks));
}

export default async function ({ data, parentElement, setTriggerValue }) {
  const text = new TextDecoder().decode(data);
  const message = JSON.parse(text);
  if (!mounted.has(parentElement)) {
    const state = {};
    state.widget = start(parentElement, message.script, state);
    mounted.set(parentElement, state);
  }
  const state = mounted.get(parentElement);
  state.send = setTriggerValue;
  const widget = await state.widget;
  const shown = getComputedStyle(parentElement).getPropertyValue("--st-text-color") + text;
  if (shown !== state.shown) widget.update(message.data);
  state.shown = shown;
  // Streamlit also calls this when newer data overtakes a first draw, and then the widget is still wanted.
  return () => parentElement.isConnected || widget.remove?.();
}
