// A search for a term of the glossary puts its entry first, and then the chapter that the entry links to.
// Sphinx would miss it in a heading such as "Phi (φ)".

const GLOSSARY = "book/glossary";

function glossaryEntries(query, { alltitles, docnames, filenames }) {
  const plain = (text) => splitQuery(text.toLowerCase()).join(" ").replace(/s$/, "");
  const names = (title) => [title, ...title.split(/ and |[(),]/)].map(plain).filter(Boolean);
  return Object.entries(alltitles)
    .filter(([title]) => names(title).includes(plain(query)))
    .flatMap(([title, places]) => places
      .filter(([page, anchor]) => docnames[page] === GLOSSARY && anchor)
      .map(([page, anchor]) => [GLOSSARY, `Glossary > ${title}`, `#${anchor}`, null, Infinity, filenames[page]]));
}

// This listener is added before Sphinx's own, which starts the search.
document.addEventListener("DOMContentLoaded", () => {
  const search = Search._performSearch;
  Search._performSearch = (query, ...terms) => {
    const entries = glossaryEntries(query, Search._index);
    const others = search(query, ...terms).filter(([page]) => page !== GLOSSARY || !entries.length);
    const isHome = ([page]) => entries.some(([, title]) => HOMES[title.replace("Glossary > ", "")] === page);
    others.sort((a, b) => isHome(a) - isHome(b));
    return [...others, ...entries]; // they are shown from the end
  };
  // Excerpts are fetched, which a browser forbids to a page on disk.
  DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";
});
