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
) -> Checkpoint:
    """Returns the checkpoint, which knows what was left unread.

    Shards are deleted only if `target` holds a journal, which the installer puts there. A conversion that
    was broken off then goes on from the last shard that it finished, so nothing is downloaded twice.
    """
    journal, checkpoint = ConversionState.read(target), Checkpoint(source)
    is_journalled = (target / RESUME_FILE).exists()
    if journal.steps:
        checkpoint.unread &= set(journal.unread)
    with WeightWriter(target, after=journal) as writer:
        steps = plan(checkpoint, writer)
        for done, step in enumerate(steps[journal.steps :], start=journal.steps + 1):
            step()
            if is_journalled and (spent := checkpoint.spent_files() - set(journal.spent)):
                journal = ConversionState(
                    done, [*journal.spent, *spent], [*checkpoint.unread], *writer.sync()
                )
                journal.save(target)
                for name in journal.spent:
                    (source / name).unlink(missing_ok=True)
            if done < len(steps):
                report(done / len(steps))
    report(1)
    return checkpoint
