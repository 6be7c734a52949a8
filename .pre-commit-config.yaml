# The tools are those of the `dev` extra, so that a hook and CI never disagree.
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: ruff format, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: mypy, language: system, files: ^src/, pass_filenames: false}
      - {id: imports, name: import-linter, entry: lint-imports, language: system, files: ^src/, pass_filenames: false}
      - {id: shellcheck, name: shellcheck, entry: shellcheck, language: system, files: ^\.ci/run$}
      - id: generate
        name: generated files
        entry: python scripts/generate.py
        language: system
        files: ^(src|definitions)/
        pass_filenames: false
