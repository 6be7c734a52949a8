"""What an offline plan can't settle, and what else the user could ask for."""

from cudakiln.catalog import Catalog
from cudakiln.model.plan import Plan
from cudakiln.plan.choices import newer_on_own_index


def notes_on(plan: Plan, catalog: Catalog, locked: bool) -> list[str]:
    """`locked` says that the plan shows a lock's choice."""
    notes = []
    if plan.has_packages and not locked:
        notes.append(f"The lock may differ: it lets your packages choose {_open_choices(plan)}.")
    # Where packages have had their say, a newer torch may be the very thing that they refused.
    if not (locked and plan.has_packages) and (build := newer_on_own_index(plan, catalog)):
        request = f"torch=={build.version}+cu{build.cuda.replace('.', '')}"
        notes.append(f"PyTorch's own index has a newer build for this target. To get it, ask for {request}.")
    return notes


def _open_choices(plan: Plan) -> str:
    choices = [] if plan.spec.cuda and "." in plan.spec.cuda else ["CUDA"]
    if not plan.spec.python:
        choices.append("Python")
    return f"{', '.join(choices)} and the frameworks' builds" if choices else "the frameworks' builds"
