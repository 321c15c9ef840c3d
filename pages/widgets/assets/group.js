// Several widgets that arrive in one message.

import { createPart } from "./mount.js";

export default function (root, click) {
  const parts = new Map();
  return {
    update(messages) {
      for (const [key, part] of parts) {
        if (messages.some((message) => message.key === key)) continue;
        part.remove();
        parts.delete(key);
      }
      for (const message of messages) {
        const { key } = message;
        if (!parts.has(key)) parts.set(key, createPart(root, message, (action) => click(`${key}/${action}`)));
        parts.get(key).update(message.data);
      }
    },
    remove: () => parts.forEach((part) => part.remove()),
  };
}
