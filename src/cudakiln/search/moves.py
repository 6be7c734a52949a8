"""The search's moves, in the order in which they are asked. docs/architecture.md says what each does."""

from cudakiln.search import framework_moves, start_moves
from cudakiln.search.loop import Move

MOVES: tuple[Move, ...] = (
    framework_moves.add_framework,
    framework_moves.newest_packages,
    framework_moves.free_frameworks,
    framework_moves.torch_from_own_index,
    framework_moves.frameworks_as_probed,
    framework_moves.later_libraries,
    framework_moves.newer_linker,
    framework_moves.any_versions,
    framework_moves.heed_caps,
    start_moves.other_torch_source,
    start_moves.other_python,
    start_moves.python_with_wheels,
    start_moves.keep_lock,
    start_moves.move_within_major,
    start_moves.best_major,
    start_moves.drop_defaults,
)
