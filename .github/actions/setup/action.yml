name: Set up cudakiln
description: Install the checkout and, for a job that builds, make the runner ready.
inputs:
  builds:
    description: Whether the job builds images.
    default: "true"
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        cache: pip
    - run: pip install --editable .
      shell: bash
    - if: inputs.builds == 'true'
      run: invoke ci.free-disk ci.allow-namespaces
      shell: bash
