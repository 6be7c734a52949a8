import argparse

from cudakiln.commands.table import Command, Option, catalog_of, print_json, tell
from cudakiln.model.errors import Refusal


def run(args: argparse.Namespace) -> int:
    from cudakiln.build.publish.pushing import verify
    from cudakiln.build.publish.signing import read_key
    from cudakiln.engines.session import open_context

    if not args.key:
        raise Refusal("invalid-input", "`verify` needs the signer's public key.", "Add --key FILE.")
    with open_context(catalog_of(args)) as context:
        verified = verify(args.image, read_key(args.key, "PUBLIC", context.scratch), context)
    tell(f"The signature is good: it was made with the private half of {args.key}.")
    if args.json:
        print_json({"verified": verified})
    else:
        print(verified)
    return 0


COMMAND = Command(
    "verify",
    "Check the signature that `push --sign` gave an image.",
    run,
    (
        Option("image", "a SIF, oras://HOST/REPOSITORY:TAG, or a Docker image's HOST/REPOSITORY:TAG", "argument"),
        Option("key", "the signer's public key, in PEM", metavar="FILE"),
    ),
)
