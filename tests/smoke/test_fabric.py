"""The preflight on a pretend fabric. NCCL needs GPUs, so a stand-in for torch writes the log that it would."""

import pytest
from tiny_libraries import library, write

from cudakiln.smoke import fabric
from cudakiln.smoke.outcome import Failure

# Rank 0 of two. Its store answers for the other rank, which is on another host.
TORCH = """
import json, os, sys, types
__version__ = "2.4.1"
float32 = float64 = None

class Tensor(list):
    def __mul__(self, factor): return Tensor(each * factor for each in self)
    def __getitem__(self, index): return self
    def item(self): return 0
    def tolist(self): return list(self)
    to = cpu = detach = flatten = double = lambda self, *_: self

arange = lambda count, **_: Tensor(range(count))
zeros = lambda *_, **__: Tensor([0])

class Store(dict):
    set, set_timeout, wait = dict.__setitem__, lambda *_: None, lambda *_: None
    def get(self, key):
        own = dict.get(self, key) or self[key[:-1] + "0"]
        return json.dumps([os.environ["OTHER_HOST"], "GPU-2", None]) if key == "places/1" else own

def init_process_group(backend, **_):
    assert backend == "nccl", "a job on GPUs must not depend on gloo"
    open(os.environ["NCCL_DEBUG_FILE"], "w").write(os.environ["LOG"])

def all_reduce(values, group=None):
    values[:] = values * 3

cuda = types.SimpleNamespace(set_device=lambda _: None)
distributed = types.SimpleNamespace(
    rendezvous=lambda *_, **__: iter([(Store(), 0, 2)]), PrefixStore=lambda _, store: store,
    init_process_group=init_process_group, destroy_process_group=lambda: None,
    get_rank=lambda: 0, get_world_size=lambda: 2, all_reduce=all_reduce,
)
"""
RANKS = {"RANK": 0, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 1, "MASTER_ADDR": "127.0.0.1"}
TCP = "n:1:2 [0] NCCL INFO Channel 00/0 : 1[0] -> 0[0] [receive] via NET/Socket/0\n"
OFI = "NCCL INFO NET/OFI Selected provider is {}\nChannel 00/0 : 0 -> 1 [send] via NET/AWS Libfabric/0/GDRDMA\n"
PORT = "sys/class/infiniband/card/ports/1"


@pytest.fixture
def preflight(smoke, driver, install):
    install("torch", {"torch/__init__.py": TORCH})
    variables = driver() | install.variables | RANKS | {"OTHER_HOST": "other"}

    def run(log, **more):
        image = {"frameworks": {"torch": "2.4.1"}}
        return smoke("--json", "--only", "all-reduce", image=image, LOG=log, **variables | more)["all-reduce"]

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("log", "variables", "status", "said"),
    [
        (TCP, {"CUDAKILN_FABRIC": "slingshot"}, "fail", "Slingshot: NCCL's plug-in is not in the container"),
        (TCP, {"CUDAKILN_FABRIC": "efa", "NCCL_IB_DISABLE": 1}, "fail", "--fabric on"),
        (TCP, {"CUDAKILN_FABRIC": "infiniband"}, "fail", "--fabric off"),
        (OFI.format("tcp;ofi_rxm"), {"CUDAKILN_FABRIC": "slingshot"}, "fail", "nccl-tcp-fallback"),
        (OFI.format("cxi"), {"CUDAKILN_FABRIC": "slingshot"}, "pass", "NET/AWS Libfabric/GDRDMA; bus bandwidth"),
        (TCP, {"CUDAKILN_FABRIC": "off"}, "pass", "NET/Socket; bus bandwidth"),
    ],
)
def test_tcp_fails_where_the_target_names_a_fast_fabric(preflight, log, variables, status, said):
    result = preflight(log, **variables)
    assert result["status"] == status and said in " ".join(map(str, result.values())), result


@pytest.mark.slow
def test_an_image_with_no_torch_is_held_to_its_fabric_too(smoke, driver, tmp_path):
    variables = driver() | RANKS | {"CUDAKILN_FABRIC": "slingshot"}

    def network():
        return smoke("--json", "--only=network-gpu", image={"frameworks": {"jax": "0.4"}}, **variables)["network-gpu"]

    assert network()["cause"] == "nccl-tcp-fallback"
    write(tmp_path / "driver/libnccl-net.so", "not a library")
    assert "does not load" in network()["detail"]
    library(tmp_path / "driver/libnccl-net.so")
    assert network()["status"] == "pass"


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ({f"{PORT}/state": "4: ACTIVE", f"{PORT}/link_layer": "InfiniBand"}, "fails"),
        ({f"{PORT}/state": "1: DOWN", f"{PORT}/link_layer": "InfiniBand"}, "passes"),
        ({f"{PORT}/state": "4: ACTIVE", f"{PORT}/link_layer": "Ethernet"}, "RoCE"),
        ({"sys/class/infiniband/card/device/uevent": "DRIVER=efa\n"}, "EFA"),
        ({"dev/cxi0": ""}, "Slingshot"),
    ],
)
def test_a_fabric_that_only_the_node_shows_is_certain_or_suspected(monkeypatch, tmp_path, files, outcome):
    for name, text in files.items():
        write(tmp_path / name, text)
    found = fabric.fabric_of_node(tmp_path)
    monkeypatch.setattr(fabric, "fabric_of_node", lambda: found)
    if outcome == "fails":
        with pytest.raises(Failure, match="have InfiniBand"):
            fabric.judge_tcp("TCP")
        monkeypatch.setenv("NCCL_IB_DISABLE", "1")
    if outcome in ("fails", "passes"):
        assert fabric.judge_tcp("TCP") == "TCP"
    else:
        assert f"warning: this node seems to have {outcome}" in fabric.judge_tcp("TCP")
