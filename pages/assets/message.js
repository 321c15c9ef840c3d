// What came of a click, at the foot of the window for a few seconds. Several parts of a page may hand in the same one.

const LOOK_EVERY_MS = 100;
const LOOKS = 100;
let last, timer;

// The element may come a little after the message, by the feed. Focus that the person has put elsewhere stays there.
function moveFocus(selector, looksLeft = LOOKS) {
  const target = document.querySelector(selector);
  const isFree = !document.querySelector("[role=dialog]") && !document.activeElement.matches("a, button, input, textarea");
  if (target && isFree) (target.querySelector("button:enabled") ?? target).focus();
  else if (looksLeft) setTimeout(moveFocus, LOOK_EVERY_MS, selector, looksLeft - 1);
}

export default function () {
  return {
    update({ text, refused, shown_s, until, focus }) {
      const place = document.querySelector("[data-part=messages]");
      if (until === last || !place) return;
      last = until;
      place.replaceChildren(Object.assign(document.createElement("p"), { className: refused ? "message refused" : "message", textContent: text }));
      if (focus) moveFocus(focus);
      clearTimeout(timer);
      timer = setTimeout(() => place.replaceChildren(), shown_s * 1000);
    },
  };
}
