// Replaces Sphinx's search, which finds only pages, and shows no snippet without a server.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof SECTIONS === "undefined" || typeof Search === "undefined") return;
  const element = (tag, ...children) => {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  };

  function snippet(text, words) {
    const places = words.map((word) => text.toLowerCase().indexOf(word)).filter((at) => at >= 0);
    const start = Math.max(0, (places.length ? Math.min(...places) : 0) - 80);
    const part = `${start ? "…" : ""}${text.slice(start, start + 240)}${text[start + 240] ? "…" : ""}`;
    const pattern = words.map((word) => word.replace(/[^\w\s]/g, "\\$&")).join("|");
    return part.split(new RegExp(`(${pattern})`, "i")).map((piece, i) =>
      i % 2 ? element("mark", piece) : piece);
  }

  Search.performSearch = (query) => {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const count = (text, word) => text.toLowerCase().split(word).length - 1;
    const found = SECTIONS.map(([address, page, title, text]) => {
      const scores = words.map((word) => 10 * count(title, word) + count(text, word));
      return { address, page, title, text, score: Math.min(...scores) };
    }).filter((each) => words.length && each.score).sort((a, b) => b.score - a.score);
    const items = found.map(({ address, page, title, text }) => {
      const link = element("a", page === title ? page : `${page}: ${title}`);
      link.href = address;
      return element("li", link, element("p", ...snippet(text, words)));
    });
    const list = Object.assign(element("ul", ...items), { className: "search" });
    const said = `${found.length} ${found.length === 1 ? "section has" : "sections have"} every word.`;
    document.getElementById("search-results").replaceChildren(element("p", said), list);
    localStorage.setItem("sphinx_highlight_terms", words.join(" "));
  };
});

// A link to a folded section opens it.
function unfold() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  target?.querySelector(":scope > details.folded")?.setAttribute("open", "");
}
window.addEventListener("hashchange", unfold);
document.addEventListener("DOMContentLoaded", unfold);
