"""Train TGNR with its n-gram table in shards, to the bits of a local fit.

Each shard holds a run of the n-gram blocks of `tiles`. A block of texts meets the n-gram
blocks in turn, so it goes once round the ring of shards in an epoch. A task is one visit:
the tiles of a text block with one shard. Every row gets the updates of a local fit, in
their order.
"""

import itertools
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from distributed import Future

from sknbon._bag.table import row_runs
from sknbon._embedding.text_guided import Layout, initial_length, plan_training
from sknbon._embedding.tiles import Plan, Settings, plan_rounds, total_loss
from sknbon._runtime.arrays import padded_width
from sknbon._runtime.random import skip_values
from sknbon.distributed import _shard
from sknbon.distributed._bags import ClusterBags
from sknbon.distributed._storage import require_room, store

_USABLE_MEMORY = 0.7  # of a worker's limit; Dask pauses it at 0.8


@dataclass
class _Station:
    """What the client knows of a shard."""

    name: str
    worker: str
    blocks: range
    columns: np.ndarray
    actor: Future | None = None
    last: Future | None = None  # the latest visit
    n_visits: int = 0
    n_losses: int = 0


@plan_training.register
def _(bags: ClusterBags, settings: Settings, n_epochs: int, subsample: float | None) -> Plan:
    shape = len(bags.frequency), settings.width
    require_room(shape, bags.path)
    ring = Ring(bags, settings, subsample)
    return Plan(ring.run_epochs(n_epochs), lambda: store(ring.read_table(), shape, bags.path))


class Ring:
    """The shards of one fit: one for each thread of the cluster, if the blocks suffice."""

    def __init__(self, bags: ClusterBags, settings: Settings, subsample: float | None) -> None:
        self._job = job = bags.job
        self._bags, self._settings = bags, settings
        self._width, self._generator = settings.width, settings.generator
        self._layout = layout = Layout.of(bags.frequency, len(bags.known), subsample)
        cluster = job.workers()
        workers = _choose_workers(cluster, layout.n_blocks)
        cuts = np.arange(len(workers) + 1) * layout.n_blocks // len(workers)
        self._stations = []
        for worker, (start, stop) in zip(workers, itertools.pairwise(cuts.tolist()), strict=True):
            columns = np.flatnonzero((start <= layout.block) & (layout.block < stop))
            self._stations.append(_Station(uuid.uuid4().hex, worker, range(start, stop), columns))
        self._station_of = [station for station in self._stations for _ in station.blocks]
        self._require_memory(cluster)
        job.gather([self._place(station) for station in self._stations])

    def run_epochs(self, n_epochs: int) -> Iterator[float]:
        """Train, and yield each epoch's mean loss."""
        layout, n_pairs = self._layout, self._layout.count_pairs(self._bags.frequency)
        n_negatives, rate = self._settings.n_negatives, self._settings.learning_rate
        blocks = self._start_texts(self._bags.n_pairs)
        for epoch in range(n_epochs):
            drawn, texts = layout.deal(self._bags.known, self._generator)
            sent_epoch, *sent_texts = self._job.send([drawn, *texts])
            blocks = self._regroup(blocks, sent_texts)
            progress = epoch / n_epochs, (epoch + 1) / n_epochs
            rounds = plan_rounds(self._generator, rate, layout.n_blocks, *progress)
            self._go_round(blocks, sent_epoch, rounds)
            yield total_loss(self._new_losses(), n_pairs, n_negatives, rate) / n_pairs

    def read_table(self) -> Iterator[np.ndarray]:
        """Yield the trained table, a run of rows at a time, and then let the shards go."""
        runs = [(run.start, run.stop) for run in row_runs(len(self._layout.block), self._width)]

        def ask(run: tuple[int, int]) -> list[Future]:
            return [
                self._ask(station, _shard.read_rows, *np.searchsorted(station.columns, run))
                for station in self._stations
            ]

        for run, pieces in zip(runs, self._job.stream(map(ask, runs)), strict=True):
            rows = np.empty((run[1] - run[0], self._width), np.float32)
            for station, piece in zip(self._stations, pieces, strict=True):
                first, stop = np.searchsorted(station.columns, run)
                rows[station.columns[first:stop] - run[0]] = piece
            yield rows
        for station in self._stations:
            station.actor = None

    def _require_memory(self, cluster: dict[str, dict[str, Any]]) -> None:
        """Refuse shards that do not fit: Dask can spill the rest to disk, but not them."""
        n_bytes: Counter[str] = Counter()
        for station in self._stations:
            n_pairs = int(self._bags.frequency[station.columns].sum())
            table = 4 * len(station.columns) * padded_width(self._width)
            n_bytes[station.worker] += table + 5 * n_pairs + 8 * self._bags.n_texts
        for address, needed in n_bytes.items():
            if 0 < (usable := _USABLE_MEMORY * (cluster[address]["memory_limit"] or 0)) < needed:
                raise MemoryError(
                    f"The worker at {address} would hold {needed / 1e9:,.2f} GB of vectors, "
                    f"but can use {usable / 1e9:,.2f} GB. Add workers, raise min_df, or lower "
                    "max_features, n_components or ngram_range."
                )

    def _place(self, station: _Station) -> Future:
        """Build a shard on its worker; return a task that ends when it is there."""
        job, layout, columns = self._job, self._layout, station.columns
        block, bundle = layout.block[columns] - station.blocks.start, layout.bundle[columns]
        own = Layout(block, bundle, layout.chance[columns], len(station.blocks), layout.n_bundles)
        sent_columns, sent_layout = job.send([columns, own], on=station.worker)
        parts = [job.submit(_shard.select_columns, part, sent_columns) for part in self._bags.parts]
        settings = sent_layout, self._width, self._settings.n_negatives
        station.actor = job.submit(
            _shard.Shard, station.name, parts, *settings, on=station.worker, actor=True
        )
        return self._ask(station, _shard.read_losses, 0, station.actor)

    def _start_texts(self, n_pairs: int) -> list[Future]:
        """Return runs of texts with the vectors that `Descent.start` would draw."""
        n_texts, n_blocks = self._bags.n_texts, self._layout.n_blocks
        length, blocks = initial_length(n_texts, n_pairs), []
        for i in range(n_blocks):
            start, stop = i * n_texts // n_blocks, (i + 1) * n_texts // n_blocks
            generator = skip_values(self._generator, start * self._width)
            arguments = start, stop, self._width, length, generator
            blocks.append(
                self._job.submit(_shard.start_block, *arguments, on=self._station_of[i - 1].worker)
            )
        self._generator = skip_values(self._generator, n_texts * self._width)
        return blocks

    def _regroup(self, blocks: list[Future], texts: list[Future]) -> list[Future]:
        """Move each text to its new block. Block i starts at n-gram block i, and ends at i - 1."""
        held, wanted = defaultdict(list), defaultdict(list)
        for i, station in enumerate(self._station_of):
            held[self._station_of[i - 1].worker].append(blocks[i])
            wanted[station.worker].append(texts[i])
        submit, new = self._job.submit, []
        for worker, own in wanted.items():
            picks = [submit(_shard.pick_texts, own, theirs, on=at) for at, theirs in held.items()]
            new += [submit(_shard.arrange_texts, block, picks, on=worker) for block in own]
        return new

    def _go_round(
        self, blocks: list[Future], epoch: Future, rounds: list[tuple[float, list[int]]]
    ) -> None:
        """Send each block round the ring, and put the result in its place."""
        n_blocks = len(blocks)
        # In the first round, a later block must go ahead: its visit is to an n-gram block
        # that the earlier one meets in the second.
        for shift, i in itertools.product(range(n_blocks), reversed(range(n_blocks))):
            station = self._station_of[(i + shift) % n_blocks]
            first = (i + shift) % n_blocks - station.blocks.start
            if shift == 0 or first == 0:
                ahead = zip(range(first, len(station.blocks)), rounds[shift:], strict=False)
                tiles = [(ngrams, rate, seeds[i]) for ngrams, (rate, seeds) in ahead]
                visit = _shard.Visit(station.name, station.n_visits, tiles)
                blocks[i] = station.last = self._job.submit(
                    _shard.train_tiles, visit, epoch, blocks[i], station.last, on=station.worker
                )
                station.n_visits += 1

    def _new_losses(self) -> list[float]:
        asked = [
            self._ask(own, _shard.read_losses, own.n_losses, own.last) for own in self._stations
        ]
        losses = []
        for station, new in zip(self._stations, self._job.gather(asked), strict=True):
            station.n_losses += len(new)
            station.last = None
            losses += new
        return losses

    def _ask(self, station: _Station, read: Any, *arguments: Any) -> Future:
        return self._job.submit(read, station.name, station.n_visits, *arguments, on=station.worker)


def _choose_workers(workers: dict[str, dict[str, Any]], n_blocks: int) -> list[str]:
    """Return the worker of each shard: spread evenly, and a worker's shards side by side."""
    threads = sorted((i, name) for name, own in workers.items() for i in range(own["nthreads"]))
    return sorted(name for _, name in threads[:n_blocks])
