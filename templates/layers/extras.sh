{{ common.start("The spec's other Python packages, which a .pth file joins to the stack.") }}

{{ common.record_sources() }}

{% call common.for_each_archive("extras", "/extras") %}
(
    if [ "${archive%.whl}" = "$archive" ]; then
        {{ common.build_variables() | indent(8) }}
    fi
    {{ common.pip_install("extras", '"$archive"', "$prefix") | indent }}
    record_sources "$archive" "$prefix"
)
{% endcall %}

{{ common.finish_python("/extras", '"$@"') }}
