"""The progress bar that ``verbose`` turns on."""

from collections.abc import Iterator


def record_epochs(losses: Iterator[float], n_epochs: int, title: str, verbose: int) -> list[float]:
    """Run a training loop that yields each epoch's loss, and return the losses."""
    if not verbose:  # even a disabled bar starts a thread and takes a lock
        return list(losses)
    from tqdm import tqdm

    curve = []
    with tqdm(total=n_epochs, desc=title, unit="epoch") as bar:
        for loss in losses:
            curve.append(loss)
            bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
            bar.update()
    return curve
