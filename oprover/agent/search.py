"""`lean_search`: the declarations of the project and its imports, by name or by what they say."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from lean_repl import Checker
from oprover.agent.workbench import Workbench
from oprover.assist.names import nearest
from oprover.corpus.terms import as_statement
from oprover.errors import UserError
from oprover.policy.http import Endpoint, http_session
from oprover.problems.lexer import blanked
from oprover.prover.goal import Goal
from oprover.threads import in_passing_thread

if TYPE_CHECKING:
    from oprover.corpus.memory import Memory
    from oprover.corpus.store import Corpus

_HITS = 10
_LONGEST_QUERY = 2000
_NAME = re.compile(r"[^\W\d][\w.'!?]*")


@dataclass
class Search:
    checker: Checker
    sources: Sequence[str]
    lean_explore: str | None = None

    async def __call__(self, query: str, bench: Workbench) -> str:
        query = query.strip()[:_LONGEST_QUERY]
        if self.lean_explore:
            try:
                return await _explore(self.lean_explore, query) or "Nothing was found."
            except UserError as error:
                return f"({error}; these are local finds)\n{await self._locally(query, bench)}"
        return await self._locally(query, bench)

    async def _locally(self, query: str, bench: Workbench) -> str:
        found = []
        if _NAME.fullmatch(query):
            known = await self.checker.names(bench.problem())
            names = [query] * (query in known) + nearest(query, known)
            found = [await bench.output("\n".join(f"#check {name}" for name in names))]
        corpus, memory = await asyncio.shield(self._index)
        [proofs] = memory.search([Goal("", "", 0, as_statement(query))], _HITS)
        for row in corpus.statements.get([proof.statement for proof in proofs]):
            found.append(f"{row.name}: {' '.join(blanked(row.text).split())}")
        return "\n".join(filter(None, found)) or "Nothing was found."

    @cached_property
    def _index(self) -> asyncio.Task[tuple[Corpus, Memory]]:
        """Made at the first search, in a thread, since mining the imports takes a while."""

        def opened() -> tuple[Corpus, Memory]:
            from oprover.corpus.imported import imported_corpus
            from oprover.corpus.memory import Memory

            checker = self.checker
            mining = imported_corpus(checker.toolchain, checker.project, self.sources)
            return (corpus := asyncio.run(mining)), Memory(corpus)

        return asyncio.create_task(in_passing_thread(opened))


async def _explore(url: str, query: str) -> str:
    async with http_session(reply_seconds=30) as session:
        path = "/search?" + urlencode({"q": query, "limit": _HITS})
        match await Endpoint(url, session, sends_key=False).ask("GET", path):
            case {"results": [*hits]} if all(isinstance(hit, dict) for hit in hits):
                return "\n\n".join(
                    f"{hit.get('name')} ({hit.get('module')}):\n{str(hit.get('source_text'))[:600]}"
                    for hit in hits
                )
    raise UserError(f"{url} gave no list of results")
