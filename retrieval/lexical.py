"""Texts by BM25, in a memory-mapped Tantivy index."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tantivy import Document, Index, Occur, Query, SchemaBuilder

# A term that a large share of a large index holds costs most of the time, and decides little.
# So a query reads its rarest terms alone: a posting for every two entries, within these bounds.
_LEAST_POSTINGS, _MOST_POSTINGS = 40_000, 400_000


class LexicalIndex:
    def __init__(self, folder: Path, terms: Callable[[str], list[str]]) -> None:
        """`terms` hold no spaces, and must be the same for as long as the folder is kept."""
        builder = SchemaBuilder()
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        builder.add_unsigned_field("entry", fast=True)
        folder.mkdir(parents=True, exist_ok=True)
        self._schema, self._terms = builder.build(), terms
        self._index = Index(self._schema, str(folder))
        self._index.config_reader("manual")
        self.reload()

    def __len__(self) -> int:
        return self._searcher.num_docs

    def reload(self) -> None:
        self._index.reload()
        self._searcher = self._index.searcher()

    def add(self, texts: Sequence[str]) -> None:
        writer = self._index.writer(num_threads=1)
        for entry, text in enumerate(texts, start=len(self)):
            document = Document()
            document.add_text("terms", " ".join(self._terms(text)))
            document.add_unsigned("entry", entry)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self.reload()

    def organise(self) -> None:
        """Tantivy merges its segments as they are added."""

    def search(self, queries: Sequence[str], depth: int) -> list[list[int]]:
        return [self._search(query, depth) for query in queries]

    def _search(self, text: str, depth: int) -> list[int]:
        searcher, clauses, postings = self._searcher, [], 0
        budget = min(max(_LEAST_POSTINGS, len(self) // 2), _MOST_POSTINGS)
        for holders, term in sorted(
            (searcher.doc_freq("terms", t), t) for t in {*self._terms(text)}
        ):
            if postings and postings + holders > budget:
                break
            postings += holders
            clauses.append((Occur.Should, Query.term_query(self._schema, "terms", term, "freq")))
        hits = searcher.search(Query.boolean_query(clauses), depth, count=False).hits
        entries = searcher.fast_field_values("entry", [address for _, address in hits])
        # Ties go to the older entry, so that the order does not depend on the segments.
        ranked = sorted((-score, int(e or 0)) for (score, _), e in zip(hits, entries, strict=True))
        return [entry for _, entry in ranked]
