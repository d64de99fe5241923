"""The options of `train` that give a model its rule of decision."""

from argparse import Namespace
from typing import Any

from sknbon._cli.targets import spelling_of


def read_rule(options: Namespace, classes: list[str], has_tags: bool) -> dict[str, Any] | None:
    """Return the arguments of `with_thresholds`, as far as they can be checked before the fit."""
    if not (options.precision or options.recall):
        if options.unsure is not None:
            raise ValueError("--unsure needs --precision or --recall, which say what is sure.")
        return None
    if options.numeric:
        raise ValueError("--precision and --recall are for classes or tags, not for --numeric.")
    if has_tags and options.unsure is not None:
        raise ValueError("--unsure is for one class a row. With tags, a row may simply get none.")
    spelt = {spelling_of(own): own for own in classes}
    unsure = options.unsure and spelt.get(spelling_of(options.unsure), options.unsure)

    named: dict[str, dict[str, float]] = {"precision": {}, "recall": {}}
    for kind, targets in named.items():
        for name, share in getattr(options, kind):
            if name is not None:
                if spelling_of(name) not in spelt:
                    raise ValueError(f"--{kind} names {name!r}, but the labels are {classes[:30]}.")
                targets[spelt[spelling_of(name)]] = share
    others = [own for own in classes if own != unsure and not any(own in t for t in named.values())]
    for kind, targets in named.items():
        for name, share in getattr(options, kind):
            if name is None:
                targets.update(dict.fromkeys(others, share))
    if (
        not has_tags
        and unsure is None
        and len({*named["precision"], *named["recall"]}) == len(classes)
    ):
        raise ValueError(
            "With a target for every class, a row may reach none. Say what to answer then, as in "
            "--unsure 'ask a person'; or name only some classes, as in --recall CLASS=0.9."
        )
    return {**named, "unsure": unsure}
