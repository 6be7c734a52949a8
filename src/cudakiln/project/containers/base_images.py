"""What the image that a container file starts from holds: one of NVIDIA's or PyTorch's, or a plain one."""

import re

from cudakiln.model.errors import Refusal
from cudakiln.model.requirement import Requirement
from cudakiln.project.contents import Contents
from cudakiln.project.import_rules import Rules


def read_base_image(image: str, contents: Contents, rules: Rules) -> str:
    """Returns the image's working folder."""
    name, _, tag = image.partition("@")[0].lower().rpartition(":")
    name, tag = (name, tag) if name and "/" not in tag else (image.lower(), "latest")
    if "$" in image:
        fix = "Give that build argument a default value."
        raise Refusal("invalid-input", f"{contents.source} starts from {image}, which names no image.", fix)
    cuda = re.search(r"cuda-?([0-9]+\.[0-9]+)", tag) or (name.endswith("/cuda") and re.match(r"([0-9]+\.[0-9]+)", tag))
    if cuda:
        contents.cuda_signs.append((cuda[1], f"the image {image}"))
    contents.base = _base_like(f"{name}:{tag}")
    release = re.match(r"[0-9]+\.[0-9]+(?:\.[0-9]+)?", tag)
    if name.endswith("pytorch/pytorch"):
        contents.add(Requirement("pip", "torch", f"=={release[0]}" if release else ""))
        for companion in ("torchvision", "torchaudio"):
            contents.add(Requirement("pip", companion))
    elif name.endswith("tensorflow/tensorflow"):
        contents.add(Requirement("pip", "tensorflow", f"=={release[0]}" if release else ""))
    elif ngc := re.search(r"nvcr\.io/nvidia/(pytorch|tensorflow|jax)$", name):
        _read_ngc(ngc[1], release[0] if release else None, contents, rules)
    elif re.fullmatch(r"(?:.*/)?python", name) and release:
        contents.tested_python = ".".join(release[0].split(".")[:2])
    elif not (name.endswith("/cuda") or re.fullmatch(r"(?:.*/)?(?:ubuntu|debian|rockylinux|almalinux|python)", name)):
        contents.not_carried(f"what the image {image} holds", "list what you need of it")
    return "/workspace" if re.search(r"pytorch/pytorch$|nvcr\.io/nvidia/(?:pytorch|tensorflow)$", name) else "/"


def _read_ngc(product: str, release: str | None, contents: Contents, rules: Rules) -> None:
    contents.add(Requirement("pip", "torch" if product == "pytorch" else product))
    contents.note(
        f"Took NGC's {product} image as the public {product}. Its other packages, such as apex, "
        "transformer-engine and DALI, are not carried over: list those that you use."
    )
    facts = rules.ngc_release(release or "")
    if facts:
        contents.cuda_signs.append((facts.cuda, f"NGC's release {release}"))
        contents.tested_python = facts.python
    if product == "pytorch":
        contents.add(Requirement("pip", "torchvision"))
        contents.tested += [Requirement("pip", "torch", f"=={facts.torch}.*")] if facts else []


def _base_like(image: str) -> str:
    """The nearest of our bases, so that the names of system packages hold."""
    if ubuntu := re.search(r"ubuntu[:-]?([0-9]{2})", image):
        return "ubuntu2004" if int(ubuntu[1]) <= 20 else "ubuntu2204" if int(ubuntu[1]) < 24 else "ubuntu2404"
    if red_hat := re.search(r"(?:rocky(?:linux)?|almalinux|ubi|centos)(?!linux|/)[:-]?([0-9]*)", image):
        return "rocky8" if red_hat[1] in ("7", "8") else "rocky9"
    return "debian12" if re.search(r"debian|(?:^|/)python:|conda", image) else "ubuntu2204"
