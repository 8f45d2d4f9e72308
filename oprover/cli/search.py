import json
import sys
from argparse import Namespace

from lean_repl import normalize
from oprover.corpus.memory import Memory
from oprover.corpus.retrieval import Retrieval
from oprover.corpus.store import Corpus
from oprover.corpus.terms import as_statement
from oprover.errors import UserError
from oprover.problems.theorem import last_theorem
from oprover.prover.goal import Goal
from oprover.terminal import printable


async def run(options: Namespace) -> int:
    if not (text := normalize(options.statement).encode(errors="replace").decode().strip()):
        raise UserError("the statement is empty")
    theorem = last_theorem(text)
    goal = Goal("", "", 0, theorem.statement if theorem else as_statement(text))
    corpus = Corpus.existing(options.corpus)
    retrieval = Retrieval(options.retrieval, options.embedder)
    [proofs] = Memory.of(corpus, retrieval).search([goal], options.k)
    statements = corpus.statements.get([proof.statement for proof in proofs])
    for statement, proof in zip(statements, proofs, strict=True):
        found = {"name": statement.name, "statement": statement.text, "proof": proof.code}
        about = {"origin": statement.origin, "licence": proof.licence, "trusted": proof.trusted}
        heading = f"-- {statement.name} ({statement.origin}{', not rechecked' * proof.trusted})"
        print(
            json.dumps(found | about) if options.json else printable(f"{heading}\n{proof.code}\n")
        )
    if not proofs:
        print(f"{options.corpus} has no proof of another statement like it", file=sys.stderr)
    return 0
