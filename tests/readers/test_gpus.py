import pytest
from hypothesis import given
from hypothesis import strategies as st

from cudakiln.catalog import Catalog
from cudakiln.cluster.gpus import (
    identify,
    is_datacentre,
    parse_gpu_list,
    parse_gpu_option,
    supports_gds,
    with_capability,
)
from cudakiln.model.errors import Refusal
from cudakiln.model.target import Gpu

CARDS = [(card, group["capability"]) for group in Catalog().table("gpus")["groups"].values() for card in group["cards"]]


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("NVIDIA A100-SXM4-80GB", "8.0"),
        ("NVIDIA A10G", "8.6"),
        ("NVIDIA RTX A1000 Laptop GPU", "8.6"),
        ("GRID A100D-40C", "8.0"),
        ("Tesla V100S-PCIE-32GB", "7.0"),
        ("Quadro RTX 4000", "7.5"),
        ("NVIDIA RTX 4000 SFF Ada Generation", "8.9"),
        ("GeForce GTX 960M", "5.0"),
        ("GeForce GTX 960", "5.2"),
        ("NVIDIA GH200 480GB", "9.0"),
        ("NVIDIA H2000", None),
        ("NVIDIA Graphics Device", None),
        ("NVIDIA A100-SXM...", "8.0"),
        ("GeForce RTX 208...", "7.5"),
        ("Quadro RTX ...", "7.5"),
        ("NVIDIA A10...", None),
        ("NVIDIA GeForce ...", None),
        ("GeForce GTX TIT...", None),
    ],
)
def test_a_printed_name_gives_its_capability(catalog, name, capability):
    assert identify(name, catalog) == Gpu(name, capability)


def test_every_listed_card_is_itself(catalog):
    assert [(card, identify(f"NVIDIA {card}", catalog).capability) for card, _ in CARDS] == CARDS


@given(st.sampled_from(CARDS), st.integers(1, 30))
def test_a_truncated_name_never_gives_another_cards_capability(catalog, card, length):
    name, capability = card
    assert identify(f"NVIDIA {name[:length]}...", catalog).capability in (capability, None)


@pytest.mark.parametrize(
    ("text", "capability"),
    [
        *{"A100": "8.0", "a100-80gb": "8.0", "8.0": "8.0", "sm_90a": "9.0", "120": "12.0", "rtx4090": "8.9"}.items(),
        *{"2080ti": "7.5", "a6000": "8.6", "980": "5.2", "rtx8000": "7.5", "nvidia_h100_nvl": "9.0"}.items(),
    ],
)
def test_an_option_is_a_card_or_a_capability(catalog, text, capability):
    assert parse_gpu_option(text, catalog).capability == capability


@pytest.mark.parametrize(
    ("text", "advice"), [("V1000", "Did you mean V100?"), ("9.9", "9.0"), ("rtx6000", "RTX 6000 Ada"), ("", "A100")]
)
def test_an_unknown_or_ambiguous_option_is_refused(catalog, text, advice):
    with pytest.raises(Refusal) as refusal:
        parse_gpu_option(text, catalog)
    assert advice in refusal.value.message + refusal.value.fix


@pytest.mark.parametrize(
    ("gpu", "compat", "gds"),
    [
        (Gpu("A100", "8.0"), True, True),
        (Gpu("Tesla K80", "3.7"), True, False),
        (Gpu("RTX A6000", "8.6"), None, True),
        (Gpu("NVIDIA GeForce ..."), False, False),
        (Gpu("sm_90", "9.0"), True, True),
        (Gpu("sm_86", "8.6"), None, None),
        (Gpu("Unheard of"), None, None),
    ],
)
def test_what_a_card_may_use(catalog, gpu, compat, gds):
    assert (is_datacentre(gpu, catalog), supports_gds(gpu, catalog)) == (compat, gds)


def test_an_overlay_adds_a_card(tmp_path):
    (tmp_path / "definitions").mkdir()
    (tmp_path / "definitions/gpus.yaml").write_text("groups: {new: {capability: 14.0, kind: datacentre, cards: [Z1]}}")
    assert parse_gpu_option("z1", Catalog([tmp_path])) == Gpu("Z1", "14.0")


@pytest.mark.parametrize(
    ("text", "capabilities"),
    [
        ("V100 H100", "7.0 9.0"),
        ("V100-H100", "7.0 9.0"),
        ("a100:4 v100:2", "8.0 7.0"),
        ("T4/V100", "7.5 7.0"),
        ("v100,a100;h100 | l4", "7.0 8.0 9.0 8.9"),
        ("Tesla V100-SXM2-32GB NVIDIA A100 80GB PCIe", "7.0 8.0"),
        ("V100 and RTX 4090+L40S", "7.0 8.9 8.9"),
        ("RTX 3090 4090", "8.6 8.9"),
        ("7.0 sm_90 8.6+PTX", "7.0 9.0 8.6"),
        ("70 80", "7.0 8.0"),
        ("A100 80GB PCIe", "8.0"),
        ("A100 40/80GB", "8.0"),
        ("A100 80 GB x4", "8.0"),
        ("H100 80GB HBM3 MIG 1g.10gb", "9.0"),
        ("RTX 6000 Ada Generation", "8.9"),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "12.0"),
        ("Quadro RTX 4000 RTX A4000", "7.5 8.6"),
    ],
)
def test_a_list_keeps_every_card(catalog, text, capabilities):
    assert [gpu.capability for gpu in parse_gpu_list(text, catalog)] == capabilities.split()


def test_no_listed_card_is_taken_for_two(catalog):
    found = [(card, *(gpu.capability for gpu in parse_gpu_list(f"NVIDIA {card}", catalog))) for card, _ in CARDS]
    assert found == CARDS


@pytest.mark.parametrize("text", ["V100 H1000", "T4/nonsense"])
def test_an_unknown_card_in_a_list_is_refused_not_dropped(catalog, text):
    with pytest.raises(Refusal):
        parse_gpu_list(text, catalog)


def test_a_card_that_we_do_not_list_is_read_back_with_its_capability(catalog):
    card = Gpu("NVIDIA Z9000 NVL", "9.0")
    assert parse_gpu_list(with_capability(card), catalog) == [card]
