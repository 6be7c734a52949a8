# shellcheck shell=bash disable=SC1003,SC2016
{% if job.modules %}
{{ shared.load_modules() }}
{% endif %}
{% if kept %}
# While this kernel is installed, the build {{ kept.stamp }} is kept.
{% endif %}
{{ shared.find_image() }}
# Jupyter may keep the connection file where the image does not look, such as under /run.
connection=$(readlink -f -- "$1")
{{ shared.run_in(none, '--bind "${connection%/*}"') }}
run_in "$image" python -m ipykernel_launcher -f "$connection"
