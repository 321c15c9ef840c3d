// A download button. A click asks the server to make the file, which is saved once its URL comes back.

const saved = new Set();

export default function (root, click) {
  const button = Object.assign(root.appendChild(document.createElement("button")), { type: "button", className: "download" });
  button.onclick = (event) => {
    if (event.detail < 2) click("make"); // a double click gives one file
  };
  return {
    update({ caption, url }) {
      button.textContent = caption;
      if (!url || saved.has(url)) return;
      saved.add(url);
      Object.assign(document.createElement("a"), { href: new URL(url, document.baseURI), download: "" }).click();
    },
  };
}
