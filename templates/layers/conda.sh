{{ common.start("Python and the conda packages.") }}

{{ common.scratch("/stack") }}
{{ common.conda_install("/stack", "conda") }}
set -- /stack
{{ common.trim_stack('"$@"') }}

packages=lib/python{{ plan.python }}/site-packages
printf 'import site; site.addsitedir("/%s")\n' "compiled/$packages" "extras/$packages" > "/stack/$packages/cudakiln.pth"
{% for module in ("joined_packages", "read_ahead") %}
echo 'import _cudakiln_{{ module }}' >> "/stack/$packages/cudakiln.pth"
cat > "/stack/$packages/_cudakiln_{{ module }}.py" << 'PYTHON'
{% include module ~ ".py" +%}
PYTHON
{% endfor %}
{{ common.finish_python("/stack", "/stack") }}
