"""Puts back names that were only other names for something, and that a later release dropped.

cudakiln_aliases.pth loads it. No file of the package is changed, and a name that the package has is left alone.
"""

import json
import sys
from importlib import import_module, machinery

with open("/cudakiln/aliases.json") as stream:
    ALIASES = json.load(stream)


def value_of(source):
    module, _, name = source.partition(":")
    return getattr(import_module(module), name) if name else import_module(module)


class Loader:
    def __init__(self, own):
        # None where the whole module is gone.
        self.own = own

    def create_module(self, spec):
        return self.own and self.own.create_module(spec)

    def exec_module(self, module):
        if self.own:
            module.__loader__ = module.__spec__.loader = self.own
            self.own.exec_module(module)
        for name, sources in ALIASES[module.__name__].items():
            if name not in vars(module):
                values = tuple(map(value_of, sources))
                setattr(module, name, values if len(values) > 1 else values[0])


class Finder:
    def find_spec(self, fullname, path=None, target=None):
        if fullname not in ALIASES:
            return None
        spec = machinery.PathFinder.find_spec(fullname, path) or machinery.ModuleSpec(fullname, None)
        spec.loader = Loader(spec.loader)
        return spec


sys.meta_path.insert(0, Finder())
