"""The peers' definition file: the packages of one of our locks, installed the usual way, written by hpccm."""

from pathlib import Path

import hpccm
from hpccm.building_blocks import packages, pip
from hpccm.primitives import baseimage, copy, environment, shell

from cudakiln.model.lock import Lock


def definition(lock: Lock, system_packages: list[str], base: Path, tools: Path, tuned: bool) -> str:
    """hpccm's own conda block downloads Miniconda, so micromamba stands in for it, and is the quicker of the two."""
    hpccm.config.set_container_format("singularity")
    hpccm.config.set_singularity_version("3.2")
    conda = [f"{each.name}={each.version}" for each in lock.of("toolkit", "gds", "conda")]
    wheels = [f"{each.name}=={each.version}" for each in lock.of("stack", "extras") if each.name != "pip"]
    stage = hpccm.Stage()
    stage += baseimage(image=str(base), _bootstrap="localimage", _distro="ubuntu22", _docker_env=False)
    stage += copy(src=str(tools), dest="/opt/tools")
    # Without a subuid range there is no _apt user to drop to.
    stage += shell(commands=["""echo 'APT::Sandbox::User "root";' > /etc/apt/apt.conf.d/sandbox"""])
    stage += packages(ospackages=system_packages)
    # Each block starts a shell of its own, and pip's would not know a private certificate authority.
    stage += shell(
        commands=["cp /opt/tools/ca.pem /opt/ca.pem", r"printf '[global]\ncert = /opt/ca.pem\n' > /etc/pip.conf"]
    )
    create = "/opt/tools/micromamba create -y -q --ssl-verify /opt/ca.pem -r /opt/mamba -p /opt/conda -c conda-forge"
    stage += shell(commands=[f"{create} pip {' '.join(conda)}", "rm -rf /opt/mamba"])
    if tuned:
        install = "/opt/tools/uv pip install --compile-bytecode --cache-dir /opt/uv --python /opt/conda/bin/python"
        stage += shell(commands=[f"SSL_CERT_FILE=/opt/ca.pem {install} {' '.join(wheels)}", "rm -rf /opt/uv"])
    else:
        stage += pip(packages=wheels, pip="/opt/conda/bin/pip", ospackages=[])
    stage += shell(commands=["rm -rf /opt/tools /opt/ca.pem /etc/pip.conf"])
    stage += environment(variables={"PATH": "/opt/conda/bin:$PATH"}, _export=False)
    return f"{stage}\n"
