"""Dockerfiles and definition files. What stays in `commands` is run, as the image runs it, beside the original."""

import contextlib
import json
import random
import re
import subprocess

import pytest
import yaml

from cudakiln.model.errors import Refusal

FROM = "FROM nvidia/cuda:12.8.0-devel-ubuntu22.04"
BOOTSTRAP = "Bootstrap: docker\nFrom: rockylinux/rockylinux:8.10\n"
TOKEN = "hf_" + "madeUp0123456789" * 2


@pytest.fixture
def imported(kiln, tmp_path):
    def run(*lines, name="Dockerfile", files=()):
        for path, text in {name: "\n".join(lines) + "\n", **dict(files)}.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        outcome = kiln("import", name)
        assert outcome.code == 0, outcome.stderr
        return yaml.safe_load(outcome.stdout), outcome.stderr

    return run


def output_of(spec, folder):
    """Of the spec's commands, with its variables, and whether they passed."""
    variables = {"PATH": "/usr/bin:/bin", "HERE": str(folder), **spec.get("variables", {})}
    runs = [
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", each], env=variables, cwd=folder, capture_output=True)
        for each in spec.get("commands", ())
    ]
    return b"".join(run.stdout for run in runs).decode(), not any(run.returncode for run in runs)


@pytest.mark.parametrize(
    "script",
    [
        "test -d /absent && rm -r /absent || true; echo done",
        "test -d /absent && echo wrong; echo done",
        'echo "$(echo "a && b; c")"',
        "false; echo after",
        "yes | head -1",
        "false && echo never",
        "set -e; false; echo never",
        "case x in x) echo one && echo two ;; *) echo other ;; esac",
        "f() { echo $1; }; f 'a;b' && echo $((1 << 3))",
        "python3 -c 'n = 2; print(1<<n)'",
        "(cd /usr && pwd); echo `echo a && echo b`",
        "echo a & wait; [[ a < b ]] && echo less",
        "for each in 1 2; do echo $each; done > /dev/null && echo '# not a comment' # a comment",
        "echo 'unclosed",
    ],
)
def test_a_run_does_what_it_does_under_docker(imported, tmp_path, script):
    under_docker = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    spec, _ = imported(FROM, f"RUN {script}", "RUN pip install tqdm")
    assert output_of(spec, tmp_path) == (under_docker.stdout, under_docker.returncode == 0)
    assert spec["pip"] == ["tqdm"]


def test_each_command_gets_the_variables_of_its_own_line(imported, tmp_path):
    spec, _ = imported(
        "ARG JOBS=2",
        FROM,
        "RUN printenv MODE || echo unset",
        "ARG JOBS",
        "ENV MODE=build",
        "ARG MODE=ignored",
        "RUN printenv MODE JOBS",
        "ENV MODE=run WAS=$MODE QUOTED='a $b'",
        "RUN echo $MODE $WAS $QUOTED",
    )
    assert output_of(spec, tmp_path) == ("unset\nbuild\n2\nrun build a $b\n", True)
    assert spec["variables"] == {"MODE": "run", "WAS": "build"}


def test_a_search_path_grows_from_line_to_line(imported):
    spec, _ = imported(FROM, "ENV PATH=/opt/a/bin:$PATH", "ENV PATH=${PATH}:/opt/b/bin:/usr/local/cuda/bin")
    assert spec["variables"] == {"PATH": "/opt/a/bin:/opt/b/bin"}


@pytest.mark.parametrize(
    "script",
    [
        '[ "$GPU" = 0 ] && pip install tensorflow-cpu; true',
        'if [ "$GPU" = 0 ]; then pip install tensorflow-cpu; fi',
        'test "$GPU" = 1 || pip install tensorflow-cpu',
        "command -v absent && pip install tensorflow-cpu; echo done",
    ],
)
def test_an_install_that_may_not_run_stays_a_command_and_is_named(imported, tmp_path, script):
    spec, said = imported(FROM, "ARG GPU=1", f"RUN {script}")
    assert "pip" not in spec and "as a command" in said
    assert output_of(spec, tmp_path)[1]


def test_installs_that_are_sure_to_run_become_lists(imported):
    spec, _ = imported(
        FROM,
        'ARG TOOLS="rich tqdm" CUDA=12.8',
        "RUN apt-get update && sudo apt-get install -y ffmpeg > /dev/null; rm -rf /var/lib/apt/lists/*",
        "RUN python3 -m pip install --no-cache-dir $TOOLS 'numpy<2' cupy-cuda${CUDA%.*}x >log six && pip cache purge",
        "RUN <<END",
        "CMAKE_ARGS=-DGGML_CUDA=on pip install llama-cpp-python",
        "END",
        "RUN conda run --no-capture-output -n lab -vvv pip install yacs",
    )
    assert spec["pip"] == ["rich", "tqdm", "numpy<2", "cupy-cuda12x", "six", "llama-cpp-python", "yacs"]
    assert (spec["system_packages"], spec["variables"]) == (["ffmpeg"], {"CMAKE_ARGS": "-DGGML_CUDA=on"})
    assert "commands" not in spec


def test_what_handles_the_file_of_a_left_out_installer_is_left_out_too(imported):
    spec, _ = imported(
        FROM,
        "RUN wget -O /tmp/a.sh https://example.org/Miniconda3-latest.sh && mv /tmp/a.sh /root/b.sh",
        "RUN chmod +x /root/b.sh && bash /root/b.sh -b -p /opt/tools && rm /root/b.sh && pip install rich",
        "RUN bash /opt/own/b.sh",
    )
    assert spec["pip"] == ["rich"] and len(spec["commands"]) == 1 and "own/b.sh" in str(spec["commands"])


def test_what_is_not_understood_of_an_install_stays_a_command(imported):
    spec, _ = imported(
        FROM,
        "RUN rm -rf /var/lib/apt/lists/* /opt/scratch",
        "RUN cd /opt && tar xf tool.tgz && pip install six ./tool $(cat more.txt)",
        "RUN add-apt-repository ppa:lab/tools && apt-get install -y lab-tool",
    )
    assert spec["pip"] == ["six"] and "system_packages" not in spec
    removal, install, repository = spec["commands"]
    assert removal.endswith("/opt/scratch") and install.endswith("pip install ./tool $(cat more.txt)")
    assert "apt-get update && apt-get install -y lab-tool" in repository


def test_a_here_document_ends_where_docker_ends_it(imported, tmp_path):
    spec, _ = imported(FROM, "RUN cat <<-'ONE' && echo two", "RUN pip install no", "\tONE", "RUN pip install yes")
    assert spec["pip"] == ["yes"] and output_of(spec, tmp_path) == ("RUN pip install no\ntwo\n", True)


def test_a_definition_file_that_installs_a_clone(imported):
    spec, _ = imported(
        BOOTSTRAP,
        "%post",
        "export WANTED=2.8.0",
        "git clone https://example.org/Dao-AILab/flash-attention && cd flash-attention",
        'git checkout "v${WANTED}"',
        "pip install .",
        "DAY=$(date +%F)",
        "cd /opt/notes-${DAY}",
        "git clone https://example.org/patched /opt/patched && cd /opt/patched && sed -i s/a/b/ setup.py",
        "pip install .",
        name="image.def",
    )
    assert spec["base"] == "rocky8"
    assert spec["compiled"] == ["flash-attn @ git+https://example.org/Dao-AILab/flash-attention@v2.8.0"]
    assert "\ncd /opt/notes-${DAY}\n" in spec["commands"][0] and spec["commands"][0].endswith("\npip install .")


def test_what_is_only_mounted_is_not_among_the_files(imported):
    mount = "RUN --mount=type=bind,target=/src"
    spec, _ = imported(FROM, f"{mount} pip install -r /src/needs.txt", files={"needs.txt": "six"})
    assert spec["pip"] == ["six"] and not spec.keys() & {"files", "mounts", "commands"}
    spec, _ = imported(FROM, f"{mount} make -C /src install")
    assert "files" not in spec and spec["mounts"] == {"mount-1": {"source": ".", "context": "."}}


@pytest.mark.parametrize(
    "lines",
    [
        [FROM, f"ENV HF_TOKEN={TOKEN}", "RUN echo $HF_TOKEN"],
        [FROM, f"ENV ANY {TOKEN}"],
        [FROM, f"ARG PASS={TOKEN}", "RUN pip install git+https://me:$PASS@example.org/a.git"],
        [FROM, f"RUN export A=1 DB_PASSWORD={TOKEN[3:]} && touch /a"],
        [FROM, f"RUN huggingface-cli login --token {TOKEN}"],
        [FROM, f"LABEL api.key={TOKEN[3:]}"],
        [FROM, f"CMD WANDB_API_KEY={TOKEN[3:]} python train.py"],
        [BOOTSTRAP, "%environment", f"export WANDB_API_KEY={TOKEN[3:]}"],
        ["dependencies: [six]", "variables:", f"  WANDB_API_KEY: {TOKEN[3:]}"],
        ["[dependencies]", 'six = "*"', "[activation.env]", f'OPENAI_API_KEY = "{TOKEN[3:]}"'],
    ],
    ids=range(10),
)
def test_a_token_reaches_neither_the_spec_nor_a_message(imported, lines):
    spec, said = imported(*lines, name="file")
    assert "madeUp" not in json.dumps(spec) + said
    assert re.search("credential|Could not carry over", said)


@pytest.mark.parametrize(
    "text",
    [
        "FROM --platform=linux",
        "Bootstrap:",
        '[project]\nrequires-python = ["3.11"]',
        FROM + "\nENV A=0123456789" + "\nENV A=$A$A$A$A" * 20,
        FROM + "\nRUN true" * 3000,
    ],
    ids=range(5),
)
def test_a_broken_or_endless_file_is_refused(kiln, tmp_path, text):
    (tmp_path / "file").write_text(text)
    assert kiln("import", "file").code == 2


SAMPLES = {
    "Dockerfile": f"""ARG V=1
{FROM} AS first
RUN pip install a==$V -r needs.txt && conda env create -f env.yml
FROM first
SHELL ["/bin/bash", "-ec"]
ENV A="x y" PATH=/opt/bin:${{PATH}}
WORKDIR /app
COPY --chmod=755 --exclude=*.md ["needs.txt", "."]
COPY --from=first /opt/venv /opt/venv
RUN --mount=type=bind,source=.,target=/s git clone -b v1 https://example.org/x.git && cd x && pip install -e .[a]
RUN <<END
apt-get install -y ffmpeg=1 && export B=${{A:-c}}; if [ -d a ]; then cd a; fi
END
LABEL a="b"
""",
    "image.def": f"""{BOOTSTRAP}%arguments
  V=1
%files
  needs.txt /opt
%environment
  export A=1 PATH=/opt/bin:$PATH
%post -c /bin/bash
  dnf -y install git && pip install -r /opt/needs.txt b=={{{{ V }}}}
  cd /opt; cat <<END > x
END
%labels
  a b
""",
    "pyproject.toml": """[build-system]
requires = ["setuptools"]
[project]
name = "lab"
requires-python = ">=3.10"
dynamic = ["optional-dependencies"]
dependencies = ["torch>=2; os_name == 'posix'", "tool[x]", "lab[all]"]
[dependency-groups]
dev = ["a", {include-group = "dev"}]
[tool.setuptools.dynamic]
optional-dependencies = {all = {file = ["needs.txt"]}}
[tool.uv]
default-groups = ["dev"]
override-dependencies = ["b==1"]
workspace = {members = ["parts/*"]}
sources = {tool = [{git = "https://example.org/t", rev = "1", extra = "all", marker = "os_name == 'posix'"}]}
index = [{name = "own", url = "https://example.org/simple", explicit = true}]
[tool.poetry.dependencies]
python = "^3.10"
c = {version = "~1.2", extras = ["x"], python = "<4", optional = true}
[tool.pixi]
workspace = {channels = ["conda-forge"], platforms = [{platform = "linux-64", cuda = "12"}]}
dependencies = {d = {version = "1.*", build = "h*"}}
environments = {gpu = {features = ["a"]}}
""",
}
_ODD = (
    "",
    "[]",
    "{}",
    "1",
    "true",
    '""',
    '["a"]',
    "{a = 1}",
    "$",
    "${",
    "\\",
    "'",
    '"',
    "<<",
    "\n",
    "%",
    "--",
    "=",
    "é",
)


@pytest.mark.parametrize("name", SAMPLES)
def test_no_damage_to_a_file_ends_in_an_internal_error(tmp_path, catalog, name):
    from cudakiln.project.contents import ReadOptions
    from cudakiln.workflows.environments import load_environment

    chance, pieces = random.Random(22), re.findall(r'"[^"\n]*"|\w+|.|\n', SAMPLES[name])
    (tmp_path / "needs.txt").write_text("six")
    read = 0
    for _ in range(400):
        damaged = list(pieces)
        for _ in range(chance.choice((1, 1, 3))):
            place = chance.randrange(len(damaged))
            damaged[place : place + chance.choice((0, 1, 1, 4))] = [chance.choice((*_ODD, chance.choice(pieces)))]
        (tmp_path / name).write_text("".join(damaged))
        with contextlib.suppress(Refusal):
            load_environment(tmp_path / name, catalog, ReadOptions())
            read += 1
    assert read > 20
