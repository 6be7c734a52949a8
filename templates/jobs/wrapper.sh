#!/bin/bash
# Written by `cudakiln job`. Runs {{ program or "any command" }} in the image.
# shellcheck disable=SC1003,SC2016
{{ shared.find_image() }}

{{ shared.run_in(none) }}

run_in "$image" {{ program ~ ' "$@"' if program else '"${@:-bash}"' }}
