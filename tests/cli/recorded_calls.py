"""Compares two outputs of tests/data/dry/calls/calls.cu."""

import itertools


def differences(recorded, printed):
    """The pairs of lines that differ. Where a real call crashed, which `x` marks, any code will do."""

    def agree(real, ours):
        words = itertools.zip_longest(real.split(), ours.split())
        return all(theirs in ("x", own) for theirs, own in words)

    lines = itertools.zip_longest(recorded.splitlines(), printed.splitlines(), fillvalue="")
    return [(real, ours) for real, ours in lines if not agree(real, ours)]
