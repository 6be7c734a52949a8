"""Fetch a program from conda-forge, as NAME or NAME=VERSION, into the cache, and print the folder that it is in."""

import sys

from cudakiln.catalog import Catalog
from cudakiln.engines.host_tools import fetch_tool
from cudakiln.engines.session import open_context

if __name__ == "__main__":
    with open_context(Catalog()) as context:
        print(fetch_tool(sys.argv[1].partition("=")[0], context, sys.argv[1]))
