"""GPU names, as nvidia-smi prints them and as people type them, matched to definitions/gpus.yaml."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TypeVar

from cudakiln.catalog import Catalog
from cudakiln.model.errors import Refusal
from cudakiln.model.facts import GpuKind
from cudakiln.model.target import Arch, Gpu
from cudakiln.model.versions import number

T = TypeVar("T")

_MAKER = re.compile(r"^(?:\W*(?:nvidia|corporation|jetson|agx)(?![a-z]))+")
# "Quadro RTX 4000" and "RTX 4000 Ada" are different cards, so that brand stays before RTX.
_BRAND = re.compile(r"^\W*(?:tesla|geforce|(?:quadro|grid)(?!\W*rtx\W*\d))")
_SERIES = re.compile(r"^(?:quadro|geforce)?(?:rtx|gtx)?")
_ELLIPSIS = re.compile(r"(?:\.\.\.?|…)$")
_CAPABILITY = re.compile(r"(?:sm|compute|cc)?[_ -]?([0-9]{1,2})\.?([0-9])[af]?(?:\+ptx)?")
_STATED = re.compile(r"(.+) \(capability ([0-9]{1,2}\.[0-9])\)")
_SEPARATOR = re.compile(r"[,;/|&\n]|\+(?!ptx)|\s(?:and|or)\s", re.IGNORECASE)
_DETAIL = re.compile(r"[0-9]+ ?gi?b?|(?:sxm|hbm|pcie|nvl|gen)[0-9]*e?|x[0-9]+|[0-9]|[12468][0-9]", re.IGNORECASE)
# Refused rather than dropped, if it is no card that we know.
_LIKE_A_CARD = re.compile(r"(?:[a-z]{1,3}|sm_)[0-9]{1,5}[a-z]?|[0-9]{1,2}\.[0-9]", re.IGNORECASE)
# The dash of V100-H100, and perhaps that of A100-SXM4.
_JOINED = re.compile(r"(?<=[0-9])[-_:](?=([a-z]{1,2}[0-9]+))", re.IGNORECASE)
_LONGEST_NAME = 12
_MOST_WORDS = 200


@dataclass(frozen=True)
class _Card:
    name: str
    capability: str
    kind: str
    host: Arch | None
    full: tuple[str, ...]
    unbranded: tuple[str, ...]


def identify(name: str, catalog: Catalog) -> Gpu:
    """The capability is None for an unknown card, and for a truncated name that fits cards which disagree."""
    name = " ".join(name.split())
    return Gpu(name, _agreed(card.capability for card in _candidates(name, catalog)))


def parse_gpu_option(text: str, catalog: Catalog) -> Gpu:
    """A card (`a100-80gb`, `rtx4090`, `4090`) or a compute capability (`8.0`, `sm_80`), or both."""
    text = " ".join(text.split())
    if stated := _STATED.fullmatch(text):
        return Gpu(stated[1], stated[2])
    if typed := _CAPABILITY.fullmatch(text.lower()):
        capability = f"{int(typed[1])}.{typed[2]}"
        if capability in _capabilities(catalog):
            return Gpu(f"sm_{capability.replace('.', '')}", capability)
        if not text.isdigit():
            choices = ", ".join(_capabilities(catalog))
            raise Refusal("invalid-input", f"There is no compute capability {text!r}.", f"The choices are {choices}.")
    cards = _candidates(text, catalog) or _nicknamed(text, catalog)
    if _agreed(card.capability for card in cards):
        return Gpu(_short(cards[0]) if _is_whole(text, cards[0]) else text, cards[0].capability)
    otherwise = "give its compute capability, such as 8.0; `nvidia-smi --query-gpu=compute_cap --format=csv` prints it."
    if cards:
        names = " or ".join({card.capability: _short(card) for card in cards}.values())
        raise Refusal("invalid-input", f"The GPU {text!r} could be {names}.", f"Give its full name, or {otherwise}")
    known = {"".join(card.unbranded): _short(card) for card in _cards(catalog)}
    nearest = difflib.get_close_matches("".join(_words(text[:80], branded=False)), known, n=1, cutoff=0.6)
    guess = f"Did you mean {known[nearest[0]]}? If not," if nearest else "Name a card, such as A100, or"
    raise Refusal("invalid-input", f"There is no GPU {text!r} in our list.", f"{guess} {otherwise}")


def parse_gpu_list(text: str, catalog: Catalog) -> list[Gpu]:
    """The cards of `V100 H100`, `T4/V100` or `V100, RTX 4090`. `A100 80GB PCIe` is one card."""
    if len(re.findall(r"\w+", text)) > _MOST_WORDS:
        raise Refusal("input-too-large", f"A list of GPUs has more than {_MOST_WORDS} words.", "Name each kind once.")
    parts = [part.strip() for part in _SEPARATOR.split(text) if part.strip()] or [text]
    return [parse_gpu_option(name, catalog) for name in _names_in(parts, catalog)]


def with_capability(gpu: Gpu) -> str:
    """For --gpu or a spec, so that it is read back even where the card is not in our list."""
    return f"{' '.join(_SEPARATOR.sub(' ', gpu.name).split())} (capability {gpu.capability})"


def host_arch(gpu: Gpu, catalog: Catalog) -> Arch | None:
    """The CPU that the card is built together with, as Grace is for a GH200. None for one that fits any host."""
    return _agreed(card.host for card in _candidates(gpu.name, catalog))


def _names_in(parts: list[str], catalog: Catalog) -> list[str]:
    names: list[str] = []
    for part in parts:
        if _STATED.fullmatch(part):
            names.append(part)
        elif names and _describes(part, names[-1]):
            names[-1] += f" {part}"
        else:
            spaced = _JOINED.sub(lambda found: " " if _candidates(found[1], catalog) else found[0], part)
            names += _split_at_cards(spaced.split(), catalog)
    return names


def _split_at_cards(words: list[str], catalog: Catalog) -> list[str]:
    """A new card starts at a word that begins one, once the words before it are a card without it."""
    for place in range(1, min(len(words), _LONGEST_NAME + 1)):
        before, after = " ".join(words[:place]), words[place:]
        if _describes(after[0], before) or not _matches(before, catalog):
            continue
        own = _candidates(" ".join(words), catalog)
        inside_the_name = own and len("".join(own[0].unbranded)) > len("".join(_words(before, branded=False)))
        if not inside_the_name and (_matches(" ".join(after), catalog) or _LIKE_A_CARD.fullmatch(after[0])):
            return [before, *_split_at_cards(after, catalog)]
    return [" ".join(words)]


def _describes(word: str, card: str) -> bool:
    """Whether the word says more of the card before it, as a size, a form or a count does."""
    return bool(_DETAIL.fullmatch(word)) and not _CAPABILITY.fullmatch(card.lower())


def _matches(text: str, catalog: Catalog) -> bool:
    return bool(_CAPABILITY.fullmatch(text.lower()) or _candidates(text, catalog) or _nicknamed(text, catalog))


def is_datacentre(gpu: Gpu, catalog: Catalog) -> bool | None:
    """Whether the card may use cuda-compat. None is unknown, as for workstation cards, of which only some may."""
    return _feature("compat", gpu, catalog)


def supports_gds(gpu: Gpu, catalog: Catalog) -> bool | None:
    if gpu.capability and number(gpu.capability) < number(catalog.gpus.gds_from):
        return False
    return _feature("gds", gpu, catalog)


def _feature(feature: str, gpu: Gpu, catalog: Catalog) -> bool | None:
    cards = _candidates(gpu.name, catalog) or [card for card in _cards(catalog) if card.capability == gpu.capability]
    kinds = (catalog.gpus.kinds.get(card.kind, GpuKind()) for card in cards)
    return _agreed({"yes": True, "no": False}.get(getattr(kind, feature)) for kind in kinds)


def _agreed(values: Iterable[T]) -> T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _candidates(name: str, catalog: Catalog) -> list[_Card]:
    """Every card that the name could be."""
    stem = _ELLIPSIS.sub("", name[:200])
    cards, words = _cards(catalog), _words(stem, branded=False)
    if stem == name[:200]:
        return _longest_start(words, cards)
    cut_in_a_word = stem[-1:].isalnum()
    full = _words(stem, branded=True)
    longer = [card for card in cards if _continues(card.full, full, cut_in_a_word)]
    longer = longer or [card for card in cards if _continues(card.unbranded, words, cut_in_a_word)]
    return longer + _longest_start(words, cards)


def _continues(card: tuple[str, ...], start: tuple[str, ...], cut_in_a_word: bool) -> bool:
    return "".join(card).startswith("".join(start)) if cut_in_a_word else card[: len(start)] == start


def _longest_start(words: tuple[str, ...], cards: Iterable[_Card]) -> list[_Card]:
    starts = set(accumulate(words))
    matches = [card for card in cards if "".join(card.unbranded) in starts]
    # Of equals the last wins, which is an overlay's.
    return sorted(matches, key=lambda card: len("".join(card.unbranded)))[-1:]


def _nicknamed(text: str, catalog: Catalog) -> list[_Card]:
    """Cards by a name that lacks the series, such as 2080ti, a6000 or rtx8000."""
    words = _words(text[:200], branded=False)
    starts = {_SERIES.sub("", start) for start in accumulate(words)} - {""}
    whole = _SERIES.sub("", "".join(words))
    return [
        card
        for card in _cards(catalog)
        if (parts := [_SERIES.sub("", start) for start in accumulate(card.unbranded)])[-1] in starts
        or (whole[-1:].isdigit() and whole in parts)
    ]


def _is_whole(text: str, card: _Card) -> bool:
    """Whether the card's own name says all that was typed, as it does not for a100-80gb or 2080ti."""
    return "".join(card.unbranded).endswith("".join(_words(text, branded=False))) and not _ELLIPSIS.search(text)


def _short(card: _Card) -> str:
    return re.sub(r"^(?:Tesla|GeForce) (?=\D)", "", card.name)


def _words(name: str, branded: bool) -> tuple[str, ...]:
    name = _MAKER.sub("", name.lower().replace("_", " "))
    return tuple(re.findall(r"[a-z]+|[0-9]+", name if branded else _BRAND.sub("", name)))


def _capabilities(catalog: Catalog) -> list[str]:
    others = catalog.gpus.other_capabilities
    return sorted({*others, *(card.capability for card in _cards(catalog))}, key=number)


@cache
def _cards(catalog: Catalog) -> tuple[_Card, ...]:
    return tuple(
        _Card(name, group.capability, group.kind, group.host, _words(name, branded=True), _words(name, branded=False))
        for group in catalog.gpus.groups.values()
        for name in group.cards
    )
