"""Compares two outputs of tests/data/dry/calls/calls.cu."""

import itertools


def groups_in(output):
    """The lines under each heading."""
    parts = ("\n" + output).split("\n# ")[1:]
    return {heading: lines for heading, *lines in map(str.splitlines, parts)}


def differences(recorded, printed):
    """The pairs of lines that differ. Where a real call crashed, which `x` marks, any code will do."""

    def agree(real, ours):
        words = itertools.zip_longest(real.split(), ours.split())
        return all(theirs in ("x", own) for theirs, own in words)

    return [pair for pair in itertools.zip_longest(recorded, printed, fillvalue="") if not agree(*pair)]
