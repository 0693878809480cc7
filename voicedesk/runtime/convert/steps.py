"""Converting a checkpoint in steps, so that each shard can go as soon as it has been read."""

from collections.abc import Callable, Sequence
from pathlib import Path

from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.runtime.convert.resume import RESUME_FILE, ConversionState
from voicedesk.runtime.weights import WeightWriter

ConversionStep = Callable[[], object]
"""Writes all that it reads, and leaves nothing in memory for a later step."""


def convert_in_steps(
    source: Path,
    target: Path,
    plan: Callable[[Checkpoint, WeightWriter], Sequence[ConversionStep]],
    report: Callable[[float], None],
    checkpoint: Checkpoint | None = None,
) -> Checkpoint:
    """Runs the steps of `plan`. Returns the checkpoint, which knows what was left unread.

    Shards are deleted only if `target` holds a resume file, which the installer puts there. An interrupted
    conversion then resumes from the last shard that it finished, so nothing is downloaded twice.
    """
    state, checkpoint = ConversionState.read(target), checkpoint or Checkpoint(source)
    is_resumable = (target / RESUME_FILE).exists()
    if state.steps:
        checkpoint.unread &= set(state.unread)
    with WeightWriter(target, after=state) as writer:
        steps = plan(checkpoint, writer)
        for done, step in enumerate(steps[state.steps :], start=state.steps + 1):
            step()
            if is_resumable and (spent := checkpoint.spent_files() - set(state.spent)):
                state = ConversionState(done, [*state.spent, *spent], [*checkpoint.unread], *writer.sync())
                state.save(target)
                for name in state.spent:
                    (source / name).unlink(missing_ok=True)
            if done < len(steps):
                report(done / len(steps))
    report(1)
    return checkpoint
