// What came of a click, at the foot of the window for a few seconds. Several parts of a page may hand in the same one.

let last, timer;

export default function () {
  return {
    update({ text, refused, shown_s, until }) {
      const place = document.querySelector("[data-part=messages]");
      if (until === last || !place) return;
      last = until;
      place.replaceChildren(Object.assign(document.createElement("p"), { className: refused ? "message refused" : "message", textContent: text }));
      clearTimeout(timer);
      timer = setTimeout(() => place.replaceChildren(), shown_s * 1000);
    },
  };
}
