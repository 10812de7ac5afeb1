// Whatever the server sends is inserted as text, never as markup.

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function note(text) {
  return element("p", "note", text);
}
