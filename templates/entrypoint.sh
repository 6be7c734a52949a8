#!/bin/sh
# Docker's way in. A user id that the image does not know has no name and no home, and some frameworks need both.
export USER="${USER:-$(id -un 2> /dev/null || echo user)}"
[ -w "${HOME:-/}" ] || export HOME=/tmp
# shellcheck source=/dev/null
. /cudakiln/startup.sh
exec "$@"
