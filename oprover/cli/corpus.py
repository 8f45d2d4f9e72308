"""`oprover corpus JOB`. Each job imports what it alone needs."""

import json
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from lean_repl import Checker, project_around
from lean_repl.toolchain import is_project
from oprover.cli.checking import checker_for
from oprover.cli.modelling import strategy_for
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.asking import TEMPLATES, Asker
from oprover.corpus.jobs.job import Report
from oprover.corpus.memory import SMALL_EMBEDDER, Memory, can_embed, load_embedder
from oprover.corpus.retrieval import Method, Retrieval
from oprover.corpus.rows import Provenance
from oprover.corpus.store import Corpus
from oprover.errors import UserError
from oprover.models import NO_MODEL, open_model
from oprover.problems.rows import Reading
from oprover.prover.macros import Macros
from oprover.prover.prompt import Template
from oprover.prover.rollout import Retrieve, no_references
from oprover.records import Input
from oprover.terminal import printable

_TOLD = ("statements", "duplicates", "proofs", "trajectories", "repairs", "labels", "documents")


async def run(options: Namespace) -> int:
    jobs = (add, mine, formalize, prove, label, recall, index, stats, export)
    await next(job for job in jobs if job.__name__ == options.job)(options)
    return 0


async def add(options: Namespace) -> None:
    from oprover.corpus.jobs.add import Adding, inputs_of

    reading, intake = Reading(dict(options.column), options.header), Intake(Corpus(options.corpus))
    hub = options.config, options.split
    for source, traced in [inputs_of(name, hub, options.project) for name in options.inputs]:
        provenance = _provenance(options, source)
        provenance["lean_version"] = options.lean_version
        checker = checker_for(options, next(iter(source.files), Path()), trusts_problems=False)
        adding = Adding(intake, checker, reading, provenance, options.trust, options.benchmark)
        _tell(source.name, report := await adding.run(source, traced))
        if not report.is_fruitful:
            cause = f": {report.first_refusal.reason}" if report.first_refusal else ""
            raise UserError(f"{source.name} holds no theorem that can be read{cause}")


async def mine(options: Namespace) -> None:
    from oprover.corpus.jobs.mine import LIBRARY_MODULES, mine_library, mine_project

    folders = [name for name in options.modules if "/" in name or is_project(Path(name))]
    roots = [name for name in options.modules if name not in folders]
    if len(folders) + bool(options.project) > 1:
        raise UserError("name one project at a time")
    is_library = bool(roots) and all(
        root.split(".")[0] in (*LIBRARY_MODULES, "Lean") for root in roots
    )
    project = Path(folders[0]) if folders else options.project or project_around(Path())
    intake = Intake(Corpus(options.corpus))
    async with Checker(project=project) as checker:
        if project and not is_library:
            name = options.origin or project.resolve().name
            origin = Provenance(origin=name, licence=options.licence)
            _tell(name, await mine_project(intake, checker.toolchain, project, roots, origin))
        elif options.origin or options.licence:
            raise UserError("Lean's library has its own origin and licence: drop those options")
        else:
            roots = roots or list(LIBRARY_MODULES)
            _tell(" ".join(roots), await mine_library(intake, checker.toolchain, roots))


async def formalize(options: Namespace) -> None:
    from oprover.corpus.jobs.formalize import Formalizing

    reading, intake = Reading(dict(options.column), options.header), Intake(Corpus(options.corpus))
    sources = [Input.named(name, options.config, options.split) for name in options.inputs]
    async with AsyncExitStack() as stack:
        writer = critic = await stack.enter_async_context(_asker(options.model, options))
        if options.critic:
            critic = await stack.enter_async_context(_asker(options.critic, options))
        checker = await stack.enter_async_context(checker_for(options))
        for source in sources:
            made = _provenance(options, source)
            made.update({"lean_version": checker.toolchain.version, "policy": writer.name})
            job = Formalizing(intake, checker, writer, critic, reading, made, options.rounds)
            _tell(source.name, await job.run(source))


async def prove(options: Namespace) -> None:
    from oprover.corpus.jobs.prove import Proving

    corpus = Corpus.existing(options.corpus)
    strategy = strategy_for(options, assists_a_model=False)
    checker = checker_for(options, trusts_problems=False)
    async with checker, strategy.solver(checker) as opened:
        solver, name = opened
        made = Provenance(origin="prove", lean_version=checker.toolchain.version, policy=name)
        job = Proving(Intake(corpus), solver, made, screens=not options.no_screen)
        _tell(name, await job.run((strategy, checker.terms)))


async def label(options: Namespace) -> None:
    from oprover.corpus.jobs.label import label

    intake = Intake(Corpus.existing(options.corpus))
    async with _asker(options.model, options) as ask:
        _tell(ask.name, await label(intake, ask))


async def recall(options: Namespace) -> None:
    from oprover.corpus.jobs.recall import Recalling, RecallSettings

    sources = [Input.named(name, options.config, options.split) for name in options.inputs]
    seeds = Input.named(options.seeds) if options.seeds else None
    intake = Intake(Corpus(options.corpus) if seeds else Corpus.existing(options.corpus))
    embedder = load_embedder(options.embedder or SMALL_EMBEDDER)
    chosen = RecallSettings(
        options.field, options.rounds, options.min_score, options.min_similarity
    )
    for source in sources:
        job = Recalling(intake, source, seeds, embedder, chosen, _provenance(options, source))
        _tell(source.name, await job.run())


async def index(options: Namespace) -> None:
    best: Method = "fused" if options.embedder or can_embed() else "bm25"
    retrieval = Retrieval(options.retrieval or best, options.embedder)
    entries = len(Memory.of(Corpus.existing(options.corpus), retrieval))
    print(f"{entries:,} proved statements are indexed for {retrieval.method} search")


async def stats(options: Namespace) -> None:
    from oprover.corpus.stats import removed, stats

    corpus = Corpus.existing(options.corpus, options.snapshot)
    if options.removed:
        for row in removed(corpus):
            text = f"{row['name']} ({row['origin']}): {row['reason']}: {row['evidence']}"
            print(json.dumps(row) if options.json else printable(" ".join(text.split())))
    elif options.json:
        print(json.dumps(stats(corpus)))
    else:
        for key, value in stats(corpus).items():
            if isinstance(value, dict):
                value = ", ".join(f"{name} {count:,}" for name, count in value.items())
            shown = f"{value:,}" if isinstance(value, int) else value or "none"
            print(printable(f"{key.replace('_', ' '):<24}{shown}"))


async def export(options: Namespace) -> None:
    from oprover.corpus.examples import Examples
    from oprover.corpus.export import export

    corpus = Corpus.existing(options.corpus, options.snapshot)
    retrieve: Retrieve = no_references
    if options.references and options.snapshot:
        raise UserError("the index is of the newest snapshot: drop --references or --snapshot")
    if options.references:
        retrieve = Memory.of(corpus, Retrieval(options.retrieval, options.embedder)).retrieve
    template = Template(options.template)
    examples = Examples(corpus, template, options.verified_only, options.references, retrieve)
    rows = examples.as_chats() if options.format == "sft" else examples.in_oproofs_columns()
    print(printable(f"{export(corpus, rows, options.output):,} rows are in {options.output}"))


@asynccontextmanager
async def _asker(name: str, options: Namespace) -> AsyncIterator[Asker]:
    if name.lower() == NO_MODEL:
        raise UserError(f"`{options.job}` needs a model that reads and writes")
    prompts = Macros(options.template or str(TEMPLATES / f"{options.job}.jinja"))
    async with open_model(name) as model:
        yield Asker(
            model.name,
            model.policy,
            strategy_for(options).sampling(model.settings.sampling),
            prompts,
        )


def _provenance(options: Namespace, source: Input) -> Provenance:
    name = Path(source.place).name if source.files else source.name
    return Provenance(origin=options.origin or name, licence=options.licence)


def _tell(subject: str, report: Report) -> None:
    added = report.added
    counts = [f"{added[table]:,} {table}" for table in _TOLD if added[table]]
    counts += [f"{added['benchmarks']:,} benchmark problems"] * bool(added["benchmarks"])
    print(printable(f"{subject}: added {', '.join(counts) or 'nothing'}"))
    if added["flags"]:
        print(f"  flagged {added['flags']:,}: `oprover corpus stats --removed` lists them")
    if first := report.first_refusal:
        reason = " ".join(first.reason.split())[:160]
        print(printable(f"  rejected {report.rejected:,}, the first because {reason}"))
    if report.rejects:
        print(printable(f"  rejects are in {report.rejects}"))
