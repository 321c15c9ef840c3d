// Patches HTML from the server into the page, so that focus, selection and scrolling outlast a refresh.

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.dataset?.action ?? ""}`;

function patchNode(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if ("keep" in old.dataset || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(parent, freshParent) {
  const spare = [...parent.childNodes];
  const wanted = [...freshParent.childNodes].map((fresh) => {
    const index = spare.findIndex((old) => identity(old) === identity(fresh));
    if (index < 0) return fresh;
    const [old] = spare.splice(index, 1);
    patchNode(old, fresh);
    return old;
  });
  spare.forEach((old) => old.remove());
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

export default function (root, click) {
  root.onclick = (event) => {
    const action = event.target.closest("[data-action]")?.dataset.action;
    if (action && event.detail < 2) click(action); // the second half of a double click could land on another row
  };
  return {
    update({ html }) {
      const fresh = document.createElement("template");
      fresh.innerHTML = html.replace(/>\s*\n\s*</g, "><").trim();
      const focused = root.contains(document.activeElement) && document.activeElement;
      patchChildren(root, fresh.content);
      if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
    },
  };
}
