// Quarto's search box looks for the query as one phrase, through window.Fuse. This stand-in hands the work to
// MiniSearch, which takes words in any order. Tutorials and the reference come first, and the internals last.
window.Fuse = class {
  static tiers = {Tutorials: 0, Reference: 0, Internals: 2};
  static stopWords = new Set("a an and do for how i in is my of on the to what with".split(" "));
  static stem = (word) => word.replace(/(?<=.{3})(ing|ed|(?<!s)s)$/, "").replace(/(?<=.{3})e$/, "");

  // A flag is one term, dashes and all. A phone's keyboard turns two hyphens into a dash.
  static terms = (text) => text.replace(/[–—](?=[a-z])/g, "--").match(/(?<![\p{L}\p{N}-])--?[a-z][a-z-]*|[\p{L}\p{N}]+/gu) ?? [];
  static isFlag = (term) => term.startsWith("-");
  static normal = (term) => (Fuse.isFlag(term) ? term : Fuse.stopWords.has(term) ? null : Fuse.stem(term));

  items = [];
  index = new MiniSearch({
    fields: ["title", "section", "text"],
    tokenize: (text) => Fuse.terms(text).flatMap((term) => (Fuse.isFlag(term) ? [term, ...term.match(/[a-z]+/g)] : term)),
    processTerm: (term) => Fuse.normal(term.toLowerCase()),
    searchOptions: {tokenize: Fuse.terms},
  });

  // After a slow search Quarto makes a second index, of the hits alone, which would miss later ones. It gets this one.
  constructor() {
    return (Fuse.only ??= this);
  }

  add(item) {
    if (!item.excerpt) this.index.add({...item, id: this.items.push(item) - 1});
  }

  search(query, {limit}) {
    const first = Fuse.terms(query).some(Fuse.isFlag) ? "reference/cli.html" : "reference/tlfcc.html";
    const options = {
      boost: {title: 3, section: 4},
      prefix: (term, number, terms) => number === terms.length - 1,
      boostDocument: (id) => (this.items[id].href.startsWith(first) ? 2 : 1), // before its namesakes
    };
    let hits = this.index.search(query, {...options, combineWith: "AND"});
    if (!hits.length) hits = this.index.search(query, {...options, fuzzy: 0.2});
    // Another page joins the first tier if its headings hold every word: "Theorem 3" finds the theorem.
    const named = ({match, queryTerms}) =>
      Object.values(match).filter((fields) => fields.some((field) => field !== "text")).length >= queryTerms.length;
    const tier = (hit) => {
      const {href, crumbs} = this.items[hit.id];
      if (href.startsWith(first) && hit.queryTerms.some(Fuse.isFlag)) return -1;
      return Fuse.tiers[crumbs?.[0]] ?? (named(hit) ? 0 : 1);
    };
    return hits.sort((a, b) => tier(a) - tier(b)).slice(0, limit).map(({id, terms}) => {
      const item = this.items[id];
      const start = item.text.lastIndexOf(" ", item.text.toLowerCase().indexOf(terms[0]) - 40) + 1;
      return {item: {...item, excerpt: true, text: (start ? "… " : "") + item.text.slice(start, start + 200)}};
    });
  }
};

// Quarto fetches the index again for each key that is pressed before it has arrived.
{
  const read = window.readSearchData;
  let index;
  window.readSearchData = () =>
    (index ??= read().catch((error) => {
      index = undefined;
      throw error;
    }));
}
