{{ common.start("The spec's commands.") }}
{# The user's text is quoted, and shellcheck takes a $ or a backslash in it for a mistake of ours. #}

{{ common.site() }}
{{ common.exports() }}
{{ manager.for_commands() }}
{% if plan.spec.secrets %}
export CUDAKILN_SECRETS=/mnt/site/secrets/files
# shellcheck source=/dev/null
if [ -f /mnt/site/secrets/variables.sh ]; then . /mnt/site/secrets/variables.sh; fi
{% endif %}
/stack/bin/python -I -B - << 'PYTHON'
{% include "record_data.py" +%}
PYTHON
marker=$(mktemp)
started=$marker
# A file's time moves in ticks, and what is written in this one would not count as newer.
sleep 0.1
cd /
{% for command in plan.spec.commands %}
# shellcheck disable=SC1003,SC2016
bash -e -o pipefail -x -c {{ command | quote }}
{% endfor %}
{% include "layers/tidy.sh" +%}

{% include "secret_search.sh" +%}
rm -f "$marker"
