{{ common.start("The spec's other Python packages, which a .pth file joins to the stack.") }}

{{ common.exports() }}
{{ common.scratch("/extras") }}
mkdir -p /extras/lib/python{{ plan.python }}/site-packages
# The stack may already hold all that was asked for.
set -- /mnt/inputs/extras/*
if [ -e "$1" ]; then
    {{ common.pip_install("extras", '"$@"', "--prefix /extras") | indent }}
fi
{{ common.finish_python("/extras") }}
