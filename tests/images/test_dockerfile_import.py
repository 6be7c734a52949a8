"""A Dockerfile's copies, mounts and commands, in a real image."""

import pytest
from support.building import SMALL, cudakiln, in_sif

pytestmark = pytest.mark.image

DOCKERFILE = """\
FROM debian:12
WORKDIR /app
COPY . .
COPY --exclude=*.sh --chmod=750 parts /opt/parts
COPY --chmod=755 parts/hello.sh /usr/local/bin/hello
COPY parts/hello.sh /tmp/
ENV MODE=build
RUN sh /tmp/hello.sh > /opt/said
RUN --mount=type=bind,source=parts,target=/app ls > /opt/mounted
ENV MODE=run
"""


def test_the_image_holds_what_docker_would_put_in_it(tmp_path):
    files = {
        "Dockerfile": DOCKERFILE,
        ".dockerignore": "data\n.dockerignore",
        "data/patients": "private",
        ".env": "private",
    }
    for name, text in (files | {"parts/hello.sh": "#!/bin/sh\necho $MODE\n", "parts/table": ""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "shortcut").symlink_to("parts/table")
    built = cudakiln("build", *SMALL, "--env", "Dockerfile", "--no-smoke", cwd=tmp_path)
    assert "'.env' (credentials)" in built.stderr
    script = "hello; cat /opt/said /opt/mounted; ls -A /app; readlink /app/shortcut; stat -c '%n %a' /opt/parts/*"
    seen = in_sif(tmp_path / built.stdout.strip(), "sh", "-c", script)
    assert seen.stdout.split("\n") == [
        *("run", "build", "hello.sh", "table"),
        *("Dockerfile", "parts", "shortcut", "parts/table", "/opt/parts/table 750", ""),
    ]
