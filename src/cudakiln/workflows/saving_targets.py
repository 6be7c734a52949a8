"""What `target` keeps beside the target itself: the user's account, and a place for the cache outside a small home."""

import os
import re
from pathlib import Path

from cudakiln.host.accounts import accounts_file, remember_account
from cudakiln.host.folders import cache_folder, cache_link
from cudakiln.model.site import Site
from cudakiln.workflows.specs import Say


def keep_account(cluster: str, account: str, say: Say) -> None:
    if remember_account(cluster, account):
        say(f"Jobs for {cluster} will use the account {account}, which is kept in {accounts_file()}.")


def place_cache(site: Site, say: Say) -> None:
    """Only on the site's own hosts, which have its folder, and only while there is no cache to leave behind."""
    names = re.findall(r"\$(\w+)", site.cache or "")
    if not site.cache or not all(map(os.environ.get, names)) or os.environ.get("CUDAKILN_CACHE_DIR"):
        return
    folder = Path(os.path.expandvars(site.cache))
    if os.path.lexists(cache_link()) or not (folder.is_absolute() and os.access(folder.parent, os.W_OK)):
        return
    present = cache_folder()
    if present.is_dir() and any(present.iterdir()):
        say(f"The cache is {present}, and homes here are small. Move it to {folder}, and link {cache_link()} to that.")
        return
    cache_link().symlink_to(folder)
    say(f"The cache will be {folder}, as homes here are small. To undo that, delete the link {cache_link()}.")
