"""The table of downloadable sets: where each is published, and how it is read."""

from collections.abc import Callable
from dataclasses import dataclass

from sknbon.datasets import _readers


@dataclass(frozen=True)
class Source:
    """A published set."""

    description: str
    subsets: tuple[str, ...]
    files: dict[str, str]  # the SHA-256 of each URL
    read: Callable[..., _readers.Subsets]  # from the downloaded files, in that order


SOURCES = {
    "imdb": Source(
        "Film reviews, negative or positive. Maas, Daly, Pham, Huang, Ng and Potts, "
        "Learning Word Vectors for Sentiment Analysis, ACL 2011.",
        ("train", "test", "unsup"),
        {
            "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz": (
                "c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe"
            )
        },
        _readers.read_imdb,
    ),
    "mr": Source(
        "Sentences from film reviews, negative or positive. Pang and Lee, Seeing Stars, ACL 2005.",
        ("all",),
        {
            "https://storage.googleapis.com/seldon-datasets/sentence_polarity_v1/"
            "rt-polaritydata.tar.gz": (
                "a05befe52aafda71d458d188a1c54506a998b1308613ba76bbda2e5029409ce9"
            ),
        },
        _readers.read_mr,
    ),
    "rt2k": Source(
        "Whole film reviews, negative or positive. "
        "Pang and Lee, A Sentimental Education, ACL 2004.",
        ("all",),
        {
            "http://www.cs.cornell.edu/people/pabo/movie-review-data/review_polarity.tar.gz": (
                "fc0dccc2671af5db3c5d8f81f77a1ebfec953ecdd422334062df61ede36b2179"
            ),
        },
        _readers.read_rt2k,
    ),
    "trec": Source(
        "Questions, by the type of their answer. "
        "Li and Roth, Learning Question Classifiers, COLING 2002.",
        ("train", "test"),
        {
            "https://cogcomp.seas.upenn.edu/Data/QA/QC/train_5500.label": (
                "9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3"
            ),
            "https://cogcomp.seas.upenn.edu/Data/QA/QC/TREC_10.label": (
                "033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e"
            ),
        },
        _readers.read_trec,
    ),
    "reuters": Source(
        "News stories with 90 topics. Lewis, Reuters-21578, Distribution 1.0; the ModApte split. "
        "Copyright Reuters Ltd.; for research purposes only.",
        ("train", "test"),
        {
            "https://kdd.ics.uci.edu/databases/reuters21578/reuters21578.tar.gz": (
                "3bae43c9b14e387f76a61b6d82bf98a4fb5d3ef99ef7e7075ff2ccbcf59f9d30"
            ),
        },
        _readers.read_reuters,
    ),
    "20news": Source(
        "Messages of 20 newsgroups, with their headers. "
        "Lang, NewsWeeder, ICML 1995; the split by date is Jason Rennie's.",
        ("train", "test"),
        {
            "https://ndownloader.figshare.com/files/5975967": (
                "8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610"
            ),
        },
        _readers.read_20news,
    ),
}
