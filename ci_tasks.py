"""The steps of .github/workflows, as `invoke ci.NAME`."""

from invoke import Collection

ci = Collection("ci")
