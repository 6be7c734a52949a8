{#- A step that owns a folder gets a stage of its own, and only that folder is copied on: no archive stays in the image. -#}
{% macro run(step) -%}
COPY {% for layer in step.layers %}layers/{{ layer }}.sh {% endfor %}/mnt/layers/
{% for folder in step.inputs %}
COPY inputs/{{ folder }} /mnt/inputs/{{ folder }}
{% endfor %}
RUN {% for layer in step.layers %}sh /mnt/layers/{{ layer }}.sh && {% endfor %}rm -rf /mnt/layers /mnt/inputs /mnt/wheels
{%- endmacro %}
{% set system_steps = steps | selectattr("name", "in", ["system", "packages"]) | list %}
{% set owning_steps = steps | selectattr("owns") | list %}
# {{ plan.name }}, rendered by cudakiln. In a folder from `cudakiln render --fetch`:
#     docker build --tag cudakiln:{{ plan.name }} .
{% for step in system_steps %}
{% if not loop.first %}
FROM system AS {{ step.name }}
{% elif base_reference %}
FROM {{ base_reference }} AS system
{% else %}
FROM scratch AS system
ADD inputs/base.tar /
{% endif %}
{{ run(step) }}

{% endfor %}
{% for step in owning_steps %}
{% if step.name == "toolkit" %}
FROM system AS toolkit
{% elif step.name != "stack" and loop.previtem.name == "stack" and system_steps | length > 1 %}
FROM packages AS {{ step.name }}
COPY --from=stack /toolkit /toolkit
COPY --from=stack /stack /stack
{% else %}
FROM {{ loop.previtem.name }} AS {{ step.name }}
{% endif %}
{{ run(step) }}

{% endfor %}
FROM {{ system_steps[-1].name }}
{% for step in owning_steps %}
COPY --from={{ step.name }} /{{ step.name }} /{{ step.name }}
{% endfor %}
{% for step in steps if step not in system_steps and not step.owns %}
{{ run(step) }}
{% endfor %}

# `cudakiln build --engine docker` runs the steps above itself, and the lines from here on as they are.
# This file gives a SIF made from the image the environment of one that cudakiln built, with no folder in a path twice.
# hadolint ignore=SC2016,DL3059
RUN mkdir -p /.singularity.d/env && printf '%s\n' \
{% for name in search_paths %}
    {{ "{0}=${{{0}#{1}}}; {0}=${{{0}#:}}".format(name, variables[name] | quote) | quote }} \
{% endfor %}
    {{ sections.environment.splitlines() | map("quote") | join(" ") }} > /.singularity.d/env/89-cudakiln.sh
ENV{% for name, value in docker_variables.items() %} \
    {{ name }}={{ value | docker_quote }}{{ "${" ~ name ~ ":+:$" ~ name ~ "}" if name in search_paths else "" }}{% endfor +%}
LABEL{% for name, value in labels.items() %} \
    {{ name }}={{ value | docker_quote }}{% endfor +%}
ENTRYPOINT ["/cudakiln/entrypoint.sh"]
CMD ["bash"]
