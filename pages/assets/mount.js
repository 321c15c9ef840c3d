// Runs the script that a message names. A script exports `(root, click) => ({ update(data), remove() })`.

// All are imported at once: a browser never tries again an import that failed while the server was down.
import chart from "./chart.js";
import watchConnection, { connection, notify } from "./connection.js";
import download from "./download.js";
import feed from "./feed.js";
import horn from "./horn.js";
import message from "./message.js";
import mimic from "./mimic.js";
import move from "./move.js";
import panel from "./panel.js";

const SCRIPTS = { chart, connection: watchConnection, download, feed, horn, message, mimic, move, panel };
const PATIENCE_MS = 15_000;
const UNANSWERED_SHOWN_MS = 60_000;
const UNANSWERED = "The server has not answered your click yet. Check whether it took effect.";
const NOT_SENT = "Your click did not reach the server, so nothing was done.";
const mounted = new WeakMap();
let lastClick = 0;

// A widget in `parent`, redrawn only when its data or the theme has changed.
export function createPart(parent, { script, key }, click) {
  const root = parent.appendChild(document.createElement("div"));
  root.className = script === "feed" ? "" : "bw";
  root.dataset.part = key;
  const widget = SCRIPTS[script](root, click);
  let shown;
  return {
    root,
    update(data) {
      const wanted = getComputedStyle(root).getPropertyValue("--st-text-color") + JSON.stringify(data);
      if (wanted === shown) return;
      shown = wanted;
      widget.update(data);
    },
    remove() {
      root.remove();
      widget.remove?.();
    },
  };
}

// The clicks on one component. Each is confirmed by the server, or the person is told that it was not.
class Clicks {
  pending = []; // of { number, action, isSent, timer }

  constructor() {
    connection.addEventListener("change", this.follow);
  }

  // An empty action only asks for the component to be drawn again, so nobody waits for it.
  add(action) {
    if (!action) {
      if (connection.phase !== "down") this.send();
      return;
    }
    lastClick = Math.max(lastClick + 1, Date.now());
    const click = { number: lastClick, action, isSent: false };
    click.timer = setTimeout(() => this.overdue(click), PATIENCE_MS);
    this.pending.push(click);
    if (connection.phase === "ready") this.send();
  }

  // Streamlit may merge two messages, so each holds every click that the server has not confirmed.
  send() {
    const clicks = connection.phase === "ready" ? this.pending : [];
    for (const click of clicks) click.isSent = true;
    this.setTriggerValue("clicks", clicks.map(({ number, action }) => [number, action]));
  }

  follow = () => {
    if (connection.phase === "ready" && this.pending.length) this.send();
    if (connection.phase === "down" && this.drop((click) => click.isSent)) {
      notify("The connection was lost before the server confirmed your click. Check whether it took effect.");
    }
  };

  // A click is not sent, or sent again, once it is overdue: it would act on a line that has moved on.
  overdue(click) {
    this.drop((other) => other === click);
    if (click.isSent) this.late = { number: click.number, notice: notify(UNANSWERED, UNANSWERED_SHOWN_MS) };
    else notify(NOT_SENT);
  }

  confirm(heard) {
    this.drop((click) => click.number <= heard);
    if (this.late?.number <= heard) this.late.notice.remove();
  }

  // Returns whether any click matched.
  drop(matches) {
    const dropped = this.pending.filter(matches);
    for (const click of dropped) clearTimeout(click.timer);
    this.pending = this.pending.filter((click) => !matches(click));
    return dropped.length > 0;
  }

  close() {
    connection.removeEventListener("change", this.follow);
    if (this.drop((click) => !click.isSent)) notify(NOT_SENT);
    this.confirm(Infinity); // the usual reason for a component to go is that its click was carried out
  }
}

function start(parent, sent) {
  const clicks = new Clicks();
  return { clicks, part: createPart(parent, sent, (action) => clicks.add(action)) };
}

export default function ({ data, parentElement, setTriggerValue }) {
  const sent = JSON.parse(new TextDecoder().decode(data));
  if (!mounted.has(parentElement)) mounted.set(parentElement, start(parentElement, sent));
  const { clicks, part } = mounted.get(parentElement);
  clicks.setTriggerValue = setTriggerValue;
  clicks.confirm(sent.heard);
  part.update(sent.data);
  return () => {
    if (parentElement.isConnected) return; // Streamlit also calls this when newer data overtakes a first draw
    clicks.close();
    part.remove();
  };
}
