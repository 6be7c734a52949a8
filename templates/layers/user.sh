{{ common.start("The spec's files and commands.") }}
{# The user's text is quoted, and shellcheck takes a $ or a backslash in it for a mistake of ours. #}

{% for destination in plan.spec.files %}
set -- /mnt/inputs/user/{{ loop.index }}/* /mnt/inputs/user/{{ loop.index }}/.[!.]*
[ -e "$1" ] || shift
# shellcheck disable=SC1003,SC2016
destination={{ destination | quote }}
if [ -d "$1" ]; then
    mkdir -p "$destination" && cp -r "$1/." "$destination"
else
    mkdir -p "${destination%/*}/" && cp --remove-destination "$1" "$destination"
fi
{% endfor %}
{% if plan.spec.commands %}

{{ common.site() }}
{{ common.exports() }}
cd /
{% for command in plan.spec.commands %}
# shellcheck disable=SC1003,SC2016
bash -e -o pipefail -x -c {{ command | quote }}
{% endfor %}
{% include "layers/tidy.sh" %}
{% endif %}
