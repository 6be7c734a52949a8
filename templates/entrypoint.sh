#!/bin/sh
# Docker's way in. A user id that the image does not know has no name and no home, and some frameworks need both.
if [ -z "${USER:-}" ]; then USER=$(id -un 2> /dev/null) || USER=user; fi
if [ ! -w "${HOME:-}" ] || [ "$HOME" = / ]; then HOME=/tmp; fi
export USER HOME
# startup.sh names this user's folder after it. bash sets it, and dash does not.
# shellcheck disable=SC3028
if [ -z "${UID:-}" ]; then UID=$(id -u); fi
# shellcheck source=/dev/null
. /cudakiln/startup.sh
exec "$@"
